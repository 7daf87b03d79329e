/* The private git folders that killed runs have left. */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* Removes each that holds no work which has yet to cross, and appends its box's ID to `removed`.
 * Appends the path of each that does to `kept`. `existing` are the IDs of the boxes that the engine
 * still has, or NULL if it cannot say. */
int git_leftovers_prune(const struct strv *existing, bool is_dry_run, struct strv *removed,
                        struct strv *kept, struct error *err);
