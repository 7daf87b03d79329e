/* A client's settings file: read it, splice it in memory, and put it back in one step. */
#pragma once

#include <sys/stat.h>

#include "clients/client.h"

#define CLIENT_CONFIG_MAX_BYTES (64 * MIB) /* Claude Code keeps its history in the same file */

struct client_config {
    const struct target *target; /* borrowed */
    char *real;                  /* behind any symlinks */
    char *records;               /* our own folder for this file: backups, and how to undo */
    bool exists;
    struct stat status;
    struct buf before;
    struct buf json; /* `before`, as edit_read gives it */
    struct buf text; /* edit this */
    struct keys section;
    struct buf listed; /* if the section is a list, its servers as an object by name */
    bool is_locked;
    int lock;
};

#define AUTO_CLIENT_CONFIG AUTO(client_config_free)

/* A missing file reads as empty. The caller frees the config, also after a failure. */
int client_config_read(struct client_config *config, const struct target *target,
                       struct error *err);
/* The same, but keeps other mcp-box processes out until freed. */
int client_config_lock(struct client_config *config, const struct target *target,
                       struct error *err);
void client_config_free(struct client_config *config);

/* The object of servers, as it was read; SPAN_NONE if there is none. */
struct span client_config_servers(const struct client_config *config);
bool client_config_changed(const struct client_config *config);
/* Refuses a file that is not ours to change, saying what to do instead. */
int client_config_check_writable(const struct client_config *config, struct error *err);

/* Backs the file up and replaces it with `text`, if that differs.
 *
 * Taking an entry out does not always give back the bytes from before it went in: the file, or the
 * object around the entry, may have been made for it. `undone` is what taking it out would leave.
 * A later client_config_write_undone that is left with just that text restores today's instead. */
int client_config_write(struct client_config *config, struct span undone, struct error *err);
int client_config_write_undone(struct client_config *config, struct error *err);

/* Writes a file of our own, for its owner only, in the `records` folder. */
int client_config_keep(const struct client_config *config, const char *name, struct span contents,
                       struct error *err);
