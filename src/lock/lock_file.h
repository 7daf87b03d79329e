/* Reads mcp-box.lock, and holds a spec to it. docs/lock.md gives the format. */
#pragma once

#include "spec/server_origin.h"

#define LOCK_VERSION "1"
#define LOCK_MAX_BYTES (16 * MIB)
#define LOCK_TOOL_MAX_BYTES (256 * KIB) /* of one definition, or of the instructions */

/* Reads the specset's lock file, if there is one. Its text is checked only when it is used. */
int lock_load(struct specset *specset, struct error *err);

/* The lock's object of servers, borrowed from the specset; absent if there is no lock. */
int lock_servers(const struct specset *specset, struct span *servers, struct error *err);
/* Appends one server's checked entry in canonical form, or nothing if there is none. */
int lock_entry(const struct specset *specset, const char *name, struct buf *entry,
               struct error *err);

/* The `from` that a lock records for the server: as the spec spells it. Borrowed. */
const char *lock_from(const struct entry *server);

/* Gives the source its pin, if the server is the spec's own and the spec has a lock. Fails if the
 * lock does not have this server, from this source. */
int lock_pin(const struct specset *specset, const struct server_origin *server_origin,
             struct source *source, struct error *err);
/* The same, and refuses permissions that the lock lacks, and fills in spec->approved. */
int lock_apply(const struct specset *specset, const struct server_origin *server_origin,
               struct spec *spec, struct error *err);
