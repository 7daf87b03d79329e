/* From an entry that starts a server with npx, uvx or docker, to the same server in a box.
 * Looks at the paths that the entry names, but changes and runs nothing. */
#pragma once

#include "clients/entry.h"

struct conversion {
    struct client_entry old;
    struct source source;
    struct overrides overrides;
    struct strv variables; /* NAME=VALUE, or NAME if the client's own environment has the value */
    struct strv moved;     /* NAME=VALUE of secrets that go from the arguments to the entry's env */
    struct strv notes;     /* what the user should know */
};

#define AUTO_CONVERSION AUTO(conversion_free)

/* `key` and `entry` are strict JSON. On failure `err` says why the entry has to stay as it is.
 * Start with {0}, and free it also after a failure. */
int convert_entry(struct conversion *conversion, const struct target *target, struct span key,
                  struct span entry, struct error *err);
void conversion_free(struct conversion *conversion);

/* Adds an option by its key in a spec file. */
int conversion_set(struct conversion *conversion, const char *key, const char *text,
                   struct error *err);

/* The first step of convert_entry: reads `old` for the source, the server's own arguments, its
 * variables and, with docker, its mounts. */
int convert_runner(struct conversion *conversion, struct error *err);
