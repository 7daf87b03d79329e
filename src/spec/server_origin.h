/* From a server as the user names it, to its source and the entries that describe it. */
#pragma once

#include "spec/specset.h"

struct server_origin {
    char name[NAME_MAX_BYTES + 1];
    const struct entry *entry;        /* the user's; NULL if there is none */
    const struct entry *profile;      /* the built-in one; NULL for a package that we do not know */
    bool is_matched_by_package;       /* rather than by the profile's name */
    const struct entry *held_profile; /* the one that it would have, but for a lock or approval */
};

/* `server` is a name in the specset, or a source. A profile whose `from` names the same package,
 * at whatever version, applies to it. Reads nothing on the host. The source lacks the options that
 * change its image: resolve_source adds those. */
int server_origin_trace(const struct specset *specset, const char *server,
                        struct server_origin *origin, struct source *source, struct error *err);
