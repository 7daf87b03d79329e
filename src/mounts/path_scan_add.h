/* Turns a path that the host uses into the paths in the writable mounts that have to be read-only.
 * path_scan.h says where the paths come from. */
#pragma once

#include "os/lstat_cache.h"
#include "spec/spec.h"

#define PATH_SCAN_FOLDER_COST 20 /* in `work`, where one entry costs 1 */

struct path_scan {
    const struct spec *spec;
    const struct mounts *mounts; /* with real sources */
    bool skips_host;   /* the host's own files, which no box can change, and which take longest */
    struct strv paths; /* on the host; each may be absent, or a symlink */
    struct strv unprotected; /* the `unprotect` entries that matched something */
    struct strv tops;        /* the mounts' sources that are protected paths themselves */
    struct lstat_cache seen;
    size_t work;
    struct error gap; /* why something could not be looked at, or protected; empty if all was */
};

/* Whether a box can write through this mount to files that the host may use. */
bool path_scan_covers(const struct mount *mount);
/* Notes that the scan is incomplete, unless it has a gap already. */
void path_scan_fail(struct path_scan *scan, const struct error *why);
/* Counts work, which is bounded as a box may have filled the mounts. False once too much has been
 * done. */
bool path_scan_spend(struct path_scan *scan, size_t cost);

/* Notes a path, the links on its way and where it ends, if those are in a writable mount. A link,
 * or what is absent, can only be watched. False if the user has unprotected the path. */
bool path_scan_add(struct path_scan *scan, const char *path);
/* The same, and for a folder also what the links in it lead to, down to `levels` names below it. */
bool path_scan_add_with_links(struct path_scan *scan, const char *path, int levels);

enum extent {
    EXTENT_ENTRIES, /* of a folder, the host uses only what is directly in it */
    EXTENT_TREE,
};
/* For a path that watching is not enough for. A link on its way, or an absent end, is protected
 * through the folder that holds it; if that is a mount's top, the scan fails. `what` says what
 * the host uses the path as. With `allow_sensitive_mount` this is only path_scan_add. */
void path_scan_require(struct path_scan *scan, const char *path, enum extent extent,
                       const char *what);
/* Notes the names in the writable mounts that are hard links to a file outside them. */
void path_scan_add_hard_links(struct path_scan *scan, const char *path);
