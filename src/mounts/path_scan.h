/* Finds the protected paths: those in a writable mount that the host later executes or trusts.
 * The mounts are not to be trusted, as an earlier box may have written anything in them. */
#pragma once

#include "mounts/path_scan_add.h"

#define PATH_SCAN_DEPTH 2 /* folders below a mount's top; submodules are followed at any depth */

#define AUTO_PATH_SCAN AUTO(path_scan_free)

/* The caller has set `spec` and `mounts`. It fails if some part could not be searched or protected,
 * since a box can bring that about. */
int path_scan_run(struct path_scan *scan, struct error *err);
/* The part of that which depends only on what is in and around the mounts. Unless it
 * `looks_inside`, it starts only from their tops and the folders above. */
int path_scan_projects(struct path_scan *scan, bool looks_inside, struct error *err);
void path_scan_free(struct path_scan *scan);
