/* Reads mcp-box.lock. docs/lock.md gives the format. */
#pragma once

#include "spec/specset.h"

#define LOCK_VERSION "1"
#define LOCK_TOOL_MAX_BYTES (256 * KIB) /* of one definition, or of the instructions */

/* The lock's object of servers, borrowed from the specset; absent if there is no lock. */
int lock_servers(const struct specset *specset, struct span *servers, struct error *err);
/* Appends one server's checked entry in canonical form, or nothing if there is none. */
int lock_entry(const struct specset *specset, const char *name, struct buf *entry,
               struct error *err);

/* The `from` that a lock records for the server: as the spec spells it. Borrowed. */
const char *lock_from(const struct entry *server);
