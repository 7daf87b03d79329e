/* Starts the server, with its stdio on the link's streams. */
#pragma once

#include <sys/types.h>

#include "init/link.h"

/* Returns 0 with *pid, which leads a new session. Otherwise returns the status to exit with. */
int spawn_server(struct span setup, struct link *link, pid_t *pid, struct error *err);

/* Sets the size of the server's terminal, if it has one. `size` is as in FRAME_RESIZE. */
void spawn_resize(const struct link *link, uint32_t size);
