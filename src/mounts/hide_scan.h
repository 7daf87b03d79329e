/* Finds the paths in a box's mounts that `hide` patterns match. The mounts are not to be trusted,
 * as an earlier box may have written anything in them. */
#pragma once

#include "spec/hide_rules.h"
#include "spec/mount.h"

/* Whether the patterns apply in this mount: it is one of the user's own folders or files. */
bool hide_scan_covers(const struct mount *mount);

/* Yields real host paths, sorted. For a matching symlink it yields where that leads, and for a file
 * with hard links its other names in the mounts as well. It does not look inside a matching folder.
 * Fails if some part that a box could read cannot be searched. `mounts` have real sources. */
int hide_scan(const struct hide_rules *rules, const struct mounts *mounts, struct strv *found,
              struct error *err);
