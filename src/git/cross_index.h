/* Gives the person's index the box's changes to its own, path by path. */
#pragma once

#include "git/crossing.h"

/* As cross_refs_prepare. The box's index and the base's are parsed. */
int cross_index_prepare(struct crossing *crossing, struct error *err);
/* Call it after cross_refs, with the host's index parsed and locked. */
int cross_index(struct crossing *crossing, struct error *err);
