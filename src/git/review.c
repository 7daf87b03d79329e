#include "git/review.h"

#include "base/text.h"
#include "git/files.h"
#include "git/history.h"
#include "git/names.h"
#include "os/path.h"

#define PROTECTED_FILE_MAX_BYTES (16 * MIB)
#define PARENTS_MAX 16
#define DEPTH_MAX 128
#define ENTRIES_MAX 2000000 /* a few trees that name each other can stand for any number */

/* A file or link above one of the paths counts too, as it takes that path's place. */
static bool is_among(const struct strv *folded_paths, const char *path) {
    AUTO_BUF struct buf folded = {0};
    names_fold(span_of(path), &folded);
    for (size_t i = 0; i < folded_paths->len; i++)
        if (path_overlaps(buf_str(&folded), folded_paths->items[i]))
            return true;
    return false;
}

static bool is_in_work_tree(const struct repository *repository, const char *path, uint32_t mode,
                            const git_oid *id) {
    AUTO_BUF struct buf text = {0};
    struct stat status;
    git_oid actual;
    if (files_read(repository->top_fd, path, PROTECTED_FILE_MAX_BYTES, &text, &status) < 0)
        return false;
    bool has_mode = mode == GIT_FILEMODE_BLOB ||
                    (mode == GIT_FILEMODE_BLOB_EXECUTABLE && (status.st_mode & S_IXUSR) != 0);
    return has_mode && git_odb_hash(&actual, buf_str(&text), text.len, GIT_OBJECT_BLOB) == 0 &&
           git_oid_equal(&actual, id);
}

int review_entry(const struct crossing *crossing, const char *path, uint32_t mode,
                 const git_oid *id, struct error *err) {
    const git_index_entry *staged = git_index_get_bypath(crossing->host.index.entries, path, 0);
    bool has_same_mode = staged != NULL && staged->mode == mode;
    if (mode == GIT_FILEMODE_COMMIT && !has_same_mode)
        return error_refuse(
            err, "it adds %s as a submodule, whose config git on the host would obey", path);
    if (mode == GIT_FILEMODE_COMMIT || (has_same_mode && git_oid_equal(&staged->id, id)))
        return 0;
    /* The work tree is not consulted, or the answer would confirm a guess at the contents. */
    if (is_among(crossing->folded_hidden_paths, path))
        return error_refuse(err, "it changes the hidden path %s", path);
    if (!is_among(crossing->folded_protected_paths, path) ||
        is_in_work_tree(crossing->repository, path, mode, id))
        return 0;
    return error_refuse(err, "it changes the protected path %s", path);
}

/* One folder, as a commit has it and as each of its parents does. */
struct versions {
    git_tree *own;
    git_tree *parents[PARENTS_MAX];
    size_t parent_count;
};

static void versions_free(struct versions *versions) {
    git_tree_free(versions->own);
    for (size_t i = 0; i < versions->parent_count; i++)
        git_tree_free(versions->parents[i]);
}

static bool is_inherited(const struct versions *folder, const git_tree_entry *entry) {
    for (size_t i = 0; i < folder->parent_count; i++) {
        const git_tree_entry *old =
            git_tree_entry_byname(folder->parents[i], git_tree_entry_name(entry));
        if (old != NULL && git_tree_entry_filemode(old) == git_tree_entry_filemode(entry) &&
            git_oid_equal(git_tree_entry_id(old), git_tree_entry_id(entry)))
            return true;
    }
    return false;
}

static int descend(git_repository *git, const struct versions *outer, const git_tree_entry *entry,
                   struct versions *inner, struct error *err) {
    if (git_tree_lookup(&inner->own, git, git_tree_entry_id(entry)) < 0)
        return error_libgit2(err, "cannot read a tree");
    for (size_t i = 0; i < outer->parent_count; i++) {
        const git_tree_entry *old =
            git_tree_entry_byname(outer->parents[i], git_tree_entry_name(entry));
        if (old != NULL && git_tree_entry_type(old) == GIT_OBJECT_TREE &&
            git_tree_lookup(&inner->parents[inner->parent_count], git, git_tree_entry_id(old)) == 0)
            inner->parent_count++;
    }
    return 0;
}

/* `prefix` is the folder's path with a slash, or "". */
static int review_folder(struct crossing *crossing, const struct versions *folder,
                         const char *prefix, int depth, struct error *err) {
    crossing->reviewed_entries += git_tree_entrycount(folder->own);
    if (depth > DEPTH_MAX || crossing->reviewed_entries > ENTRIES_MAX)
        return error_refuse(err, "its folders are over %d deep, or have over %d entries", DEPTH_MAX,
                            ENTRIES_MAX);
    for (size_t i = 0; i < git_tree_entrycount(folder->own); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(folder->own, i);
        if (is_inherited(folder, entry))
            continue;
        bool is_folder = git_tree_entry_type(entry) == GIT_OBJECT_TREE;
        AUTO_FREE char *path =
            text_format("%s%s%s", prefix, git_tree_entry_name(entry), is_folder ? "/" : "");
        AUTO(versions_free) struct versions inner = {0};
        if (is_folder && descend(crossing->repository->git, folder, entry, &inner, err) < 0)
            return -1;
        int result = is_folder ? review_folder(crossing, &inner, path, depth + 1, err)
                               : review_entry(crossing, path, git_tree_entry_filemode(entry),
                                              git_tree_entry_id(entry), err);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int review_commit(struct crossing *crossing, const git_oid *id, struct error *err) {
    AUTO_GIT(commit) *commit = NULL;
    AUTO(versions_free) struct versions top = {0};
    if (git_commit_lookup(&commit, crossing->repository->git, id) < 0 ||
        git_commit_tree(&top.own, commit) < 0)
        return error_libgit2(err, "cannot read a commit");
    if (git_commit_parentcount(commit) > PARENTS_MAX)
        return error_refuse(err, "a commit has over %d parents", PARENTS_MAX);
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
        AUTO_GIT(commit) *parent = NULL;
        if (git_commit_parent(&parent, commit, i) == 0 &&
            git_commit_tree(&top.parents[top.parent_count], parent) == 0)
            top.parent_count++;
    }
    return review_folder(crossing, &top, "", 0, err);
}

static int review_each(struct crossing *crossing, const struct commits *commits,
                       struct error *err) {
    for (size_t i = 0; i < commits->len; i++)
        if (review_commit(crossing, &commits->items[i], err) < 0)
            return -1;
    return 0;
}

/* A kept commit may be one that was refused, so those do not count. */
static void list_tips(const struct refs *refs, struct commits *tips) {
    for (size_t i = 0; i < refs->len; i++) {
        git_oid id;
        if (!span_starts(span_of(refs->items[i].name), REF_KEPT) &&
            oid_parse(span_of(refs->items[i].value), &id))
            commits_add(tips, &id);
    }
}

/* Nearly every crossing is a short line. That may hold commits of the person's, so it is enough to
 * pass a tip but not to refuse one. */
int review_commits(struct crossing *crossing, const git_oid *tip, struct error *err) {
    git_repository *git = crossing->repository->git;
    AUTO_COMMITS struct commits known = {0};
    AUTO_COMMITS struct commits line = {0};
    AUTO_COMMITS struct commits all = {0};
    list_tips(&crossing->host.refs, &known);
    if (history_list_short_line(git, tip, &known, &line) && review_each(crossing, &line, NULL) == 0)
        return 0;
    return history_list_new(git, tip, &known, &all, err) < 0 ? -1
                                                             : review_each(crossing, &all, err);
}

/* NULL for a branch that has no commit yet. */
static git_tree *tree_of(git_repository *git, const char *revision) {
    git_oid id;
    bool exists =
        oid_parse(span_of(revision), &id) || git_reference_name_to_id(&id, git, revision) == 0;
    return exists ? commit_tree(git, &id) : NULL;
}

int review_checkout(struct crossing *crossing, const char *revision, struct error *err) {
    git_repository *git = crossing->repository->git;
    AUTO(versions_free) struct versions top = {.own = tree_of(git, revision)};
    top.parents[0] = tree_of(git, "HEAD");
    top.parent_count = top.parents[0] != NULL;
    return top.own != NULL ? review_folder(crossing, &top, "", 0, err) : 0;
}
