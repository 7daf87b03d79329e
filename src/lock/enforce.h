/* Holds a server to the lock: to its pin, its permissions and its tools. A lock applies only to the
 * spec's own servers, and only if the spec has one. */
#pragma once

#include "spec/resolve.h"

/* Makes the spec to run a server with. It is resolve_without_lock, and then takes the pin, refuses
 * permissions that the lock lacks, and fills in spec->locked. */
int lock_resolve(const struct specset *specset, const char *server,
                 const struct overrides *overrides, struct spec *spec, struct error *err);

/* Only gives the source its pin. Fails if the lock does not have this server, from this source. */
int lock_pin(const struct specset *specset, const char *server, struct source *source,
             struct error *err);

/* Appends the grants of a server's entry in the lock. What cannot be read permits nothing. */
void lock_read_permissions(struct span locked, struct grants *permitted);
