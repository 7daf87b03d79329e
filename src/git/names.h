/* Paths in a commit or an index, as any file system may read them. */
#pragma once

#include "base/buf.h"

/* Appends the path in lower case, and without what macOS or Windows ignore in a name. Two paths
 * that give the same text may be one file. */
void names_fold(struct span path, struct buf *out);
/* False for a path that could lead out of the work tree, or into a .git. */
bool names_is_safe_path(struct span path);
