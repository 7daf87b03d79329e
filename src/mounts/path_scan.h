/* Finds the protected paths: those in a writable mount that the host later executes or trusts.
 * The mounts are hostile ground, as an earlier box may have written anything in them. */
#pragma once

#include "spec/spec.h"

#define PATH_SCAN_DEPTH 2 /* folders below a mount's top; submodules are followed at any depth */
#define PATH_SCAN_FOLDER_COST 20 /* in `work`, where one entry costs 1 */

struct path_scan {
    const struct spec *spec;
    const struct mounts *mounts; /* with real sources */
    struct strv paths;           /* on the host; each may be absent, or a symlink */
    struct strv excused;         /* the `unprotect` entries that matched something */
    struct strv tops;            /* the mounts' sources that are protected paths themselves */
    size_t work;
    struct error gap; /* why something could not be looked at, or protected; empty if all was */
};

#define AUTO_PATH_SCAN AUTO(path_scan_free)

/* The caller has set `spec` and `mounts`. A gap is a failure, since a box can make one. */
int path_scan_run(struct path_scan *scan, struct error *err);
/* The part of that which depends only on what is in and around the mounts. Unless it
 * `looks_inside`, it starts only from their tops and the folders above. */
int path_scan_projects(struct path_scan *scan, bool looks_inside, struct error *err);
void path_scan_free(struct path_scan *scan);

/* The rest is for the files that make up the survey. */

/* Whether a box can write through this mount to files that the host may use. */
bool path_scan_covers(const struct mount *mount);
/* Counts work. False once too much has been done. */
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
 * through the folder that holds it; if that is a mount's top, the survey fails. `what` says what
 * the host uses the path as. With `allow_sensitive_mount` this is only path_scan_add. */
void path_scan_require(struct path_scan *scan, const char *path, enum extent extent,
                       const char *what);
/* Notes the names in the writable mounts that are hard links to a file outside them. */
void path_scan_add_hard_links(struct path_scan *scan, const char *path);

/* Notes what git would run or obey for the repository, if any, whose top is `folder`. */
void path_scan_repository(struct path_scan *scan, const char *folder, int depth);
/* The same for the user's and the machine's git config. */
void path_scan_git_config(struct path_scan *scan, const char *folder);
/* Notes what mcp-box loads or runs, and what the links in sensitive places lead to. */
void path_scan_host(struct path_scan *scan);
/* Notes what secrets are read from, and what their commands run. */
void path_scan_secrets(struct path_scan *scan);
