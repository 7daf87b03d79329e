/* Finds the engine's socket. */
#pragma once

#include <sys/un.h>

#include "os/jtree.h"

#define SOCKET_PATH_BYTES sizeof(((struct sockaddr_un *)NULL)->sun_path)

/* Takes DOCKER_HOST, else the current Docker context, else the first known place that accepts a
 * connection. Fails, saying why, unless we can connect. */
int locate_engine(char socket[SOCKET_PATH_BYTES], struct error *err);

/* Whether an engine that starts at login, such as Docker Desktop, is installed. */
bool locate_has_login_engine(void);

/* Appends every path at which an engine may listen for this user, running or not. */
void locate_all_sockets(struct strv *paths);

/* A file in Docker's own config folder; the caller frees the path. NULL on failure. */
char *locate_docker_file(const char *name, struct error *err);
/* Such a file as JSON, for the caller to delete. NULL if it is missing or unreadable. */
cJSON *locate_read_docker_file(const char *name);

/* A connected descriptor, or -1 with errno. */
int locate_connect(const char *socket_path);
