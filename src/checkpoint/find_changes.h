/* The first half of a checkpoint: finds what changed, without reading any file, so that a
 * workspace past a limit is refused quickly. The workspace is hostile, and may change meanwhile. */
#pragma once

#include "checkpoint/node.h"
#include "spec/coverage.h"

/* Brings `root`, which is in the folder `parent`, up to date, and marks what is stale. */
int find_changes(struct node *root, int parent, const struct coverage *coverage, struct error *err);
