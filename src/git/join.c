#include "git/join.h"

#include "base/text.h"
#include "git/review.h"

#define MERGE_MESSAGE "Merge commits made in a box\n"

static bool is_after(git_repository *git, const git_oid *commit, const git_oid *earlier) {
    return git_graph_descendant_of(git, commit, earlier) == 1;
}

/* Renames are not followed: that could carry the box's edit to a protected path. */
static int merge_trees(git_repository *git, const git_commit *host, const git_commit *box,
                       git_tree **tree, struct error *err) {
    git_merge_options options;
    AUTO_GIT(index) *merged = NULL;
    git_oid id;
    if (git_merge_options_init(&options, GIT_MERGE_OPTIONS_VERSION) < 0)
        return error_libgit2(err, "cannot merge");
    options.flags = GIT_MERGE_FAIL_ON_CONFLICT;
    if (git_merge_commits(&merged, git, host, box, &options) < 0 || git_index_has_conflicts(merged))
        return error_refuse(err, "it conflicts with a commit made on the host meanwhile");
    if (git_index_write_tree_to(&id, merged, git) < 0 || git_tree_lookup(tree, git, &id) < 0)
        return error_libgit2(err, "cannot write a merge");
    return 0;
}

/* The merge is made under the name that the person's own commit has. */
static int write_merge(git_repository *git, const git_commit *host, const git_commit *box,
                       git_oid *merge, struct error *err) {
    AUTO_GIT(tree) *tree = NULL;
    AUTO_GIT(signature) *person = NULL;
    const git_signature *committer = git_commit_committer(host);
    if (merge_trees(git, host, box, &tree, err) < 0)
        return -1;
    if (git_signature_now(&person, committer->name, committer->email) < 0 ||
        git_commit_create_v(merge, git, NULL, person, person, NULL, MERGE_MESSAGE, tree, 2, host,
                            box) < 0)
        return error_refuse(err, "it cannot be merged with a commit made on the host: %s",
                            libgit2_reason());
    return 0;
}

static int merge(struct crossing *crossing, const git_oid *host_id, const git_oid *box_id,
                 git_oid *joined, struct error *err) {
    git_repository *git = crossing->repository->git;
    AUTO_GIT(commit) *host = NULL;
    AUTO_GIT(commit) *box = NULL;
    if (git_commit_lookup(&host, git, host_id) < 0 || git_commit_lookup(&box, git, box_id) < 0)
        return error_libgit2(err, "cannot read a commit");
    return write_merge(git, host, box, joined, err) < 0 ? -1
                                                        : review_commits(crossing, joined, err);
}

int join_branch(struct crossing *crossing, const char *name, struct oid_text *joined,
                struct error *err) {
    git_repository *git = crossing->repository->git;
    git_oid base;
    git_oid host;
    git_oid box;
    git_oid merged;
    if (!span_starts(span_of(name), REF_BRANCHES) ||
        !oid_parse(span_of(refs_value(&crossing->host.refs, name)), &host) ||
        !oid_parse(span_of(refs_value(&crossing->box.refs, name)), &box))
        return error_refuse(err, "it has changed on the host");
    if (is_after(git, &host, &box)) {
        *joined = oid_text_of(&host);
        return 0;
    }
    if (is_after(git, &box, &host)) {
        *joined = oid_text_of(&box);
        return 0;
    }
    if (!oid_parse(span_of(refs_value(&crossing->base->refs, name)), &base) ||
        !is_after(git, &host, &base) || !is_after(git, &box, &base))
        return error_refuse(err, "it has changed on the host, and one side rewrote its history");
    if (merge(crossing, &host, &box, &merged, err) < 0)
        return -1;
    *joined = oid_text_of(&merged);
    strv_addf(crossing->news, "%s also got a commit on the host, so the two are joined by a merge",
              name);
    return 0;
}
