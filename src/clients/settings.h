/* A client's settings file: read it, splice it in memory, and put it back in one step. */
#pragma once

#include <sys/stat.h>

#include "clients/apps.h"

#define SETTINGS_MAX_BYTES (64 * MIB) /* Claude Code keeps its history in the same file */

struct settings {
    const struct target *target; /* borrowed */
    char *real;                  /* behind any symlinks */
    char *records;               /* our own folder for this file: backups, and how to undo */
    bool exists;
    struct stat status;
    struct buf before;
    struct buf json; /* `before`, as edit_read gives it */
    struct buf text; /* edit this */
    struct keys section;
    bool is_locked;
    int lock;
};

#define AUTO_SETTINGS AUTO(settings_free)

/* A missing file reads as empty. The caller frees the settings, also after a failure. */
int settings_read(struct settings *settings, const struct target *target, struct error *err);
/* The same, but keeps other mcp-box processes out until freed. */
int settings_lock(struct settings *settings, const struct target *target, struct error *err);
void settings_free(struct settings *settings);

/* The object of servers, as it was read; SPAN_NONE if there is none. */
struct span settings_servers(const struct settings *settings);
bool settings_changed(const struct settings *settings);
/* Refuses a file that is not ours to change, saying what to do instead. */
int settings_check_writable(const struct settings *settings, struct error *err);

/* Backs the file up and replaces it with `text`, if that differs.
 *
 * Taking an entry out does not always give back the bytes from before it went in: the file, or the
 * object around the entry, may have been made for it. `undone` is what taking it out would leave.
 * A later settings_write_undone that is left with just that text restores today's instead. */
int settings_write(struct settings *settings, struct span undone, struct error *err);
int settings_write_undone(struct settings *settings, struct error *err);

/* Writes a file of our own, for its owner only, in the `records` folder. */
int settings_keep(const struct settings *settings, const char *name, struct span contents,
                  struct error *err);
