/* What a branch becomes when the person and the box have both moved it. */
#pragma once

#include "git/crossing.h"

/* Yields a commit that has both sides' commits in its history, which is a new merge unless one side
 * already has the other's. Refuses if they conflict, or if a side has rewritten the branch. */
int join_branch(struct crossing *crossing, const char *name, struct oid_text *joined,
                struct error *err);
