/* What the parts of `prune` share. */
#pragma once

#include "engine/engine.h"

struct pruning {
    bool is_dry_run;
    int64_t cutoff_ms; /* what was last written before this is old */
    cJSON *removed;
    bool has_failed;
};

/* Notes the outcome of removing something, or under a dry run that it would be. */
void pruning_note(struct pruning *pruning, const char *kind, const char *name, int result,
                  const struct error *failure);

/* Dead containers, superseded images and init volumes; only those with our labels. */
int prune_engine(struct pruning *pruning, const struct engine *engine, struct error *err);
