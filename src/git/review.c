#include "git/review.h"

#include "base/text.h"
#include "git/files.h"
#include "git/names.h"
#include "os/path.h"

#define PROTECTED_FILE_MAX_BYTES (16 * MIB)
#define PARENTS_MAX 16
#define SHORT_LINE_MAX 32 /* commits */
#define DEPTH_MAX 128
#define ENTRIES_MAX 10000000 /* a few trees that name each other can stand for any number */

/* A file or link above a protected path counts too, as it takes that path's place. */
static bool is_protected(const struct crossing *crossing, const char *path) {
    AUTO_BUF struct buf folded = {0};
    names_fold(span_of(path), &folded);
    for (size_t i = 0; i < crossing->protected_paths->len; i++) {
        const char *protected = crossing->protected_paths->items[i];
        if (path_below(buf_str(&folded), protected) != NULL ||
            path_below(protected, buf_str(&folded)) != NULL)
            return true;
    }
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
    if (mode == GIT_FILEMODE_COMMIT || !is_protected(crossing, path))
        return 0;
    if (has_same_mode && git_oid_equal(&staged->id, id))
        return 0;
    if (is_in_work_tree(crossing->repository, path, mode, id))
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

static bool is_a_tip(const struct refs *refs, const git_oid *id) {
    struct oid_text text = oid_text_of(id);
    for (size_t i = 0; i < refs->len; i++)
        if (strcmp(refs->items[i].value, text.hex) == 0 &&
            !span_starts(span_of(refs->items[i].name), REF_KEPT))
            return true;
    return false;
}

static int review_by_walking(struct crossing *crossing, const git_oid *tip, struct error *err) {
    const struct refs *known = &crossing->host.refs;
    AUTO_GIT(revwalk) *walk = NULL;
    git_oid id;
    if (git_revwalk_new(&walk, crossing->repository->git) < 0 || git_revwalk_push(walk, tip) < 0)
        return error_libgit2(err, "cannot walk the commits");
    for (size_t i = 0; i < known->len; i++)
        if (!span_starts(span_of(known->items[i].name), REF_KEPT) &&
            oid_parse(span_of(known->items[i].value), &id))
            (void)git_revwalk_hide(walk, &id); /* a tag need not name a commit */
    int status;
    while ((status = git_revwalk_next(&id, walk)) == 0)
        if (review_commit(crossing, &id, err) < 0)
            return -1;
    return status == GIT_ITEROVER
               ? 0
               : error_refuse(err, "its history cannot be read: %s", libgit2_reason());
}

/* Whether the commit has exactly one parent, which then replaces it in `id`. */
static bool step_to_only_parent(git_repository *git, git_oid *id) {
    AUTO_GIT(commit) *commit = NULL;
    if (git_commit_lookup(&commit, git, id) < 0 || git_commit_parentcount(commit) != 1)
        return false;
    *id = *git_commit_parent_id(commit, 0);
    return true;
}

/* Nearly every crossing adds a short line of commits to a ref's tip, and then the history need not
 * be walked, which older libgit2 cannot do in a shallow clone. Such a line may hold commits of the
 * person's, so only the walk refuses. */
int review_commits(struct crossing *crossing, const git_oid *tip, struct error *err) {
    git_oid line[SHORT_LINE_MAX];
    git_oid id = *tip;
    size_t count = 0;
    while (!is_a_tip(&crossing->host.refs, &id)) {
        if (count == SHORT_LINE_MAX)
            return review_by_walking(crossing, tip, err);
        line[count++] = id;
        if (!step_to_only_parent(crossing->repository->git, &id))
            return review_by_walking(crossing, tip, err);
    }
    while (count > 0)
        if (review_commit(crossing, &line[--count], err) < 0)
            return review_by_walking(crossing, tip, err);
    return 0;
}
