#include "git/join.h"

#include "base/text.h"
#include "git/history.h"
#include "git/review.h"

#define MERGE_MESSAGE "Merge commits made in a box\n"

/* The branch, as each of the three states has it. */
struct tips {
    git_oid base;
    git_oid host;
    git_oid box;
};

/* Renames are not followed: that could carry the box's edit to a protected path. */
static int merge_trees(git_repository *git, const struct tips *tips, git_tree **tree,
                       struct error *err) {
    AUTO_GIT(tree) *base = commit_tree(git, &tips->base);
    AUTO_GIT(tree) *host = commit_tree(git, &tips->host);
    AUTO_GIT(tree) *box = commit_tree(git, &tips->box);
    AUTO_GIT(index) *merged = NULL;
    git_merge_options options;
    git_oid id;
    if (base == NULL || host == NULL || box == NULL ||
        git_merge_options_init(&options, GIT_MERGE_OPTIONS_VERSION) < 0)
        return error_libgit2(err, "cannot merge");
    options.flags = GIT_MERGE_FAIL_ON_CONFLICT;
    if (git_merge_trees(&merged, git, base, host, box, &options) < 0 ||
        git_index_has_conflicts(merged))
        return error_refuse(err, "it conflicts with a commit made on the host meanwhile");
    if (git_index_write_tree_to(&id, merged, git) < 0 || git_tree_lookup(tree, git, &id) < 0)
        return error_libgit2(err, "cannot write a merge");
    return 0;
}

/* The merge is made under the name that the person's own commit has. */
static int write_merge(git_repository *git, const struct tips *tips, git_oid *merge,
                       struct error *err) {
    AUTO_GIT(commit) *host = NULL;
    AUTO_GIT(commit) *box = NULL;
    AUTO_GIT(tree) *tree = NULL;
    AUTO_GIT(signature) *person = NULL;
    if (git_commit_lookup(&host, git, &tips->host) < 0 ||
        git_commit_lookup(&box, git, &tips->box) < 0)
        return error_libgit2(err, "cannot read a commit");
    if (merge_trees(git, tips, &tree, err) < 0)
        return -1;
    const git_signature *committer = git_commit_committer(host);
    if (git_signature_now(&person, committer->name, committer->email) < 0 ||
        git_commit_create_v(merge, git, NULL, person, person, NULL, MERGE_MESSAGE, tree, 2, host,
                            box) < 0)
        return error_refuse(err, "it cannot be merged with a commit made on the host: %s",
                            libgit2_reason());
    return 0;
}

int join_branch(struct crossing *crossing, const char *name, struct oid_text *joined,
                struct error *err) {
    git_repository *git = crossing->repository->git;
    struct tips tips;
    git_oid merged;
    if (!span_starts(span_of(name), REF_BRANCHES) ||
        !oid_parse(span_of(refs_value(&crossing->host.refs, name)), &tips.host) ||
        !oid_parse(span_of(refs_value(&crossing->box.refs, name)), &tips.box))
        return error_refuse(err, "it has changed on the host");
    if (history_is_after(git, &tips.host, &tips.box)) {
        *joined = oid_text_of(&tips.host);
        return 0;
    }
    bool has_base = oid_parse(span_of(refs_value(&crossing->base->refs, name)), &tips.base);
    if (has_base && !history_is_after(git, &tips.host, &tips.base))
        return error_refuse(err, "its history was rewritten on the host meanwhile");
    if (history_is_after(git, &tips.box, &tips.host)) {
        *joined = oid_text_of(&tips.box);
        return 0;
    }
    if (!has_base || !history_is_after(git, &tips.box, &tips.base))
        return error_refuse(err, "it has changed on the host, and one side rewrote its history");
    if (write_merge(git, &tips, &merged, err) < 0 || review_commits(crossing, &merged, err) < 0)
        return -1;
    *joined = oid_text_of(&merged);
    strv_addf(crossing->news, "%s also got a commit on the host, so the two are joined by a merge",
              name);
    return 0;
}
