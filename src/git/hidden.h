/* Has git in a box leave the hidden paths alone. It cannot read them, so it would take a tracked
 * one for changed, and `git add -A` would fail. Paths are from the top of the work tree. */
#pragma once

#include "base/strv.h"
#include "git/index_file.h"

/* Writes `index` into a box's git folder, with the hidden entries marked skip-worktree. That mark
 * never crosses back. `scratch` is as for index_file_parse. */
int hidden_write_index(const struct strv *hidden, const struct index_file *index, int folder,
                       const char *scratch, struct error *err);
/* Brings a git folder's index and ignore patterns up to date, while no box has it. */
int hidden_apply(const struct strv *hidden, int folder, const char *scratch, struct error *err);
