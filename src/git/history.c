#include "git/history.h"

#include <search.h>

#define SHORT_LINE_MAX 32 /* commits */

void commits_add(struct commits *commits, const git_oid *id) {
    *ARRAY_ADD(commits->items, commits->len) = *id;
}

void commits_free(struct commits *commits) {
    free(commits->items);
    *commits = (struct commits){0};
}

static bool commits_have(const struct commits *commits, const git_oid *id) {
    for (size_t i = 0; i < commits->len; i++)
        if (git_oid_equal(&commits->items[i], id))
            return true;
    return false;
}

static int compare_ids(const void *a, const void *b) {
    return git_oid_cmp(a, b);
}

/* A set of IDs, as a tree of tsearch's. */
struct seen {
    void *root;
};

/* False if it was there already. */
static bool seen_add(struct seen *seen, const git_oid *id) {
    if (tfind(id, &seen->root, compare_ids) != NULL)
        return false;
    git_oid *copy = NEW(git_oid);
    *copy = *id;
    memory_check(tsearch(copy, &seen->root, compare_ids));
    return true;
}

static void seen_free(struct seen *seen) {
    while (seen->root != NULL) {
        git_oid *id = *(git_oid **)seen->root;
        tdelete(id, &seen->root, compare_ids);
        free(id);
    }
}

/* Appends all that leads to `tip` and has not been seen. A missing parent ends its line, which
 * libgit2's own walk cannot do before version 1.7. */
static void walk_shallow(git_repository *git, const git_oid *tip, struct seen *seen,
                         struct commits *found) {
    AUTO_COMMITS struct commits to_do = {0};
    commits_add(&to_do, tip);
    while (to_do.len > 0) {
        git_oid id = to_do.items[--to_do.len];
        AUTO_GIT(commit) *commit = NULL;
        if (!seen_add(seen, &id) || git_commit_lookup(&commit, git, &id) < 0)
            continue;
        commits_add(found, &id);
        for (unsigned i = 0; i < git_commit_parentcount(commit); i++)
            commits_add(&to_do, git_commit_parent_id(commit, i));
    }
}

static void list_in_shallow(git_repository *git, const git_oid *tip, const struct commits *known,
                            struct commits *found) {
    AUTO(seen_free) struct seen seen = {0};
    AUTO_COMMITS struct commits old = {0};
    for (size_t i = 0; i < known->len; i++)
        walk_shallow(git, &known->items[i], &seen, &old);
    walk_shallow(git, tip, &seen, found);
}

bool history_list_short_line(git_repository *git, const git_oid *tip, const struct commits *known,
                             struct commits *line) {
    for (git_oid id = *tip; !commits_have(known, &id);) {
        AUTO_GIT(commit) *commit = NULL;
        if (line->len == SHORT_LINE_MAX || git_commit_lookup(&commit, git, &id) < 0 ||
            git_commit_parentcount(commit) != 1)
            return false;
        commits_add(line, &id);
        id = *git_commit_parent_id(commit, 0);
    }
    return true;
}

int history_list_new(git_repository *git, const git_oid *tip, const struct commits *known,
                     struct commits *found, struct error *err) {
    AUTO_GIT(revwalk) *walk = NULL;
    if (git_repository_is_shallow(git) == 1) {
        list_in_shallow(git, tip, known, found);
        return 0;
    }
    int status = git_revwalk_new(&walk, git) < 0 ? -1 : git_revwalk_push(walk, tip);
    for (size_t i = 0; status == 0 && i < known->len; i++)
        (void)git_revwalk_hide(walk, &known->items[i]);
    for (git_oid id; status == 0 && (status = git_revwalk_next(&id, walk)) == 0;)
        commits_add(found, &id);
    if (status != GIT_ITEROVER)
        return error_refuse(err, "its history cannot be read: %s", libgit2_reason());
    return 0;
}

bool history_is_after(git_repository *git, const git_oid *commit, const git_oid *earlier) {
    AUTO(seen_free) struct seen seen = {0};
    AUTO_COMMITS struct commits all = {0};
    if (git_repository_is_shallow(git) != 1)
        return git_graph_descendant_of(git, commit, earlier) == 1;
    walk_shallow(git, commit, &seen, &all);
    return !git_oid_equal(commit, earlier) && commits_have(&all, earlier);
}

git_tree *commit_tree(git_repository *git, const git_oid *id) {
    AUTO_GIT(commit) *commit = NULL;
    git_tree *tree = NULL;
    return git_commit_lookup(&commit, git, id) == 0 && git_commit_tree(&tree, commit) == 0 ? tree
                                                                                           : NULL;
}
