/* The rules for what a box may put in a commit or the index. A checkout on the host writes those
 * files, so without them a box could get round the protected paths. And git on the host runs in
 * each folder that a gitlink names, with whatever config it finds there. */
#pragma once

#include "git/crossing.h"

/* Judges an entry that the box has added or changed. It refuses a new gitlink, a protected file
 * unless that is what the person has in the work tree or the index, and a hidden file unless that
 * is what they have in the index. */
int review_entry(const struct crossing *crossing, const char *path, uint32_t mode,
                 const git_oid *id, struct error *err);
/* Judges what changes in each commit that leads to `tip` and is in none of the person's refs. */
int review_commits(struct crossing *crossing, const git_oid *tip, struct error *err);
/* Judges all that differs between HEAD and the commit or branch that is to become HEAD. A commit
 * that the person has long had may hold a hook or a gitlink that their work tree does not. */
int review_checkout(struct crossing *crossing, const char *revision, struct error *err);
