/* Questions about commits' ancestry, which also have answers in a shallow clone. */
#pragma once

#include "git/library.h"

struct commits {
    git_oid *items;
    size_t len;
};

#define AUTO_COMMITS AUTO(commits_free)
void commits_add(struct commits *commits, const git_oid *id);
void commits_free(struct commits *commits);

/* Appends the commits that lead to `tip`, itself included, and to none of `known`. It may append
 * some that do. What in `known` does not lead to a commit is skipped. A failure is a refusal. */
int history_list_new(git_repository *git, const git_oid *tip, const struct commits *known,
                     struct commits *found, struct error *err);
/* The same, where a few commits in a line lead from one of `known` to `tip`; otherwise false. It
 * does not read the known commits, so it may well append some that lead to another of them. */
bool history_list_short_line(git_repository *git, const git_oid *tip, const struct commits *known,
                             struct commits *line);
/* Whether `earlier` is an ancestor of `commit`, and not that commit itself. */
bool history_is_after(git_repository *git, const git_oid *commit, const git_oid *earlier);
/* A commit's tree, which the caller frees, or NULL. */
git_tree *commit_tree(git_repository *git, const git_oid *id);
