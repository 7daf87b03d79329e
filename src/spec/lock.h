/* Reads mcp-box.lock, and holds a spec to it. docs/lock.md gives the format. */
#pragma once

#include "spec/lineage.h"

#define LOCK_VERSION "1"
#define LOCK_MAX_BYTES (16 * MIB)
#define LOCK_TOOL_MAX_BYTES (256 * KIB) /* of one definition, or of the instructions */

/* Reads the catalog's lock file, if there is one. Its text is checked only when it is used. */
int lock_load(struct catalog *catalog, struct error *err);

/* The lock's object of servers, borrowed from the catalog; absent if there is no lock. */
int lock_servers(const struct catalog *catalog, struct span *servers, struct error *err);
/* Appends one server's checked entry in canonical form, or nothing if there is none. */
int lock_entry(const struct catalog *catalog, const char *name, struct buf *entry,
               struct error *err);

/* The `from` that a lock records for the server: as the spec spells it. Borrowed. */
const char *lock_from(const struct entry *server);

/* Gives the source its pin, if the server is the spec's own and the spec has a lock. Fails if the
 * lock does not have this server, from this source. */
int lock_pin(const struct catalog *catalog, const struct lineage *lineage, struct source *source,
             struct error *err);
/* The same, and refuses permissions that the lock lacks, and fills in spec->approved. */
int lock_apply(const struct catalog *catalog, const struct lineage *lineage, struct spec *spec,
               struct error *err);
