/* Gives the person's repository the box's changes to its refs and HEAD. */
#pragma once

#include "git/crossing.h"

bool cross_refs_is_needed(const struct crossing *crossing);
/* Imports the objects that the changes need. It is the slow part, and needs no lock. A refusal is
 * left for cross_refs to tell of. */
int cross_refs_prepare(struct crossing *crossing, struct error *err);
/* A ref moves only from the value that we saw, so a commit of the person's is never overwritten.
 * Doing it again after a failure, or a kill, does no harm. */
int cross_refs(struct crossing *crossing, struct error *err);
