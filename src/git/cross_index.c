#include "git/cross_index.h"

#include "git/names.h"
#include "git/review.h"

#define STAGES 4 /* 0 is a path's usual entry, and the others are the sides of a conflict */

static bool is_path_equal(git_index *a, git_index *b, const char *path) {
    for (int stage = 0; stage < STAGES; stage++)
        if (!index_entries_equal(git_index_get_bypath(a, path, stage),
                                 git_index_get_bypath(b, path, stage)))
            return false;
    return true;
}

static void list_differences(git_index *index, git_index *other, struct strv *paths) {
    for (size_t i = 0; i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if (!index_entries_equal(entry, index_find_like(other, entry)))
            strv_add(paths, entry->path);
    }
}

static int import_entry(struct crossing *crossing, const git_index_entry *entry,
                        struct error *err) {
    if (entry->mode == GIT_FILEMODE_COMMIT)
        return 0;
    return import_object(&crossing->import, &entry->id, GIT_OBJECT_BLOB, err);
}

int cross_index_prepare(struct crossing *crossing, struct error *err) {
    git_index *box = crossing->box.index.entries;
    for (size_t i = 0; i < git_index_entrycount(box); i++) {
        const git_index_entry *entry = git_index_get_byindex(box, i);
        struct error why;
        if (index_entries_equal(entry, index_find_like(crossing->base->index.entries, entry)))
            continue;
        if (import_entry(crossing, entry, &why) < 0 && why.kind != ERROR_TAMPERED)
            return error_copy(err, &why);
    }
    return 0;
}

static bool is_in_tree(const git_tree *tree, const git_index_entry *entry) {
    AUTO_GIT(tree_entry) *found = NULL;
    return tree != NULL && entry != NULL && git_tree_entry_bypath(&found, tree, entry->path) == 0 &&
           git_tree_entry_filemode(found) == entry->mode &&
           git_oid_equal(git_tree_entry_id(found), &entry->id);
}

static bool is_known_mode(uint32_t mode) {
    return mode == GIT_FILEMODE_BLOB || mode == GIT_FILEMODE_BLOB_EXECUTABLE ||
           mode == GIT_FILEMODE_LINK || mode == GIT_FILEMODE_COMMIT;
}

/* What HEAD has, the person made or the review has passed. A gitlink is judged even so: an old
 * commit may have one where the box has since put a repository. */
static int check_entry(struct crossing *crossing, const git_tree *head,
                       const git_index_entry *entry, struct error *err) {
    if (!names_is_safe_path(span_of(entry->path)) || !is_known_mode(entry->mode))
        return error_refuse(err, "its name or mode is not safe");
    if (import_entry(crossing, entry, err) < 0)
        return -1;
    if (entry->mode != GIT_FILEMODE_COMMIT && is_in_tree(head, entry))
        return 0;
    return review_entry(crossing, entry->path, entry->mode, &entry->id, err);
}

/* The cached times and the flags stay behind, as they could hide a change from `git status`. */
static int add_entry(git_index *host, const git_index_entry *entry, struct error *err) {
    git_index_entry plain = {.mode = entry->mode,
                             .id = entry->id,
                             .path = entry->path,
                             .flags = entry->flags & GIT_INDEX_ENTRY_STAGEMASK,
                             .flags_extended =
                                 entry->flags_extended & GIT_INDEX_ENTRY_INTENT_TO_ADD};
    return git_index_add(host, &plain) < 0 ? error_refuse(err, "%s", libgit2_reason()) : 0;
}

/* Where both sides have changed a path, the person's entry stays unless the box's is committed. */
static int cross_path(struct crossing *crossing, const git_tree *head, const char *path,
                      struct error *err) {
    git_index *host = crossing->host.index.entries;
    git_index *box = crossing->box.index.entries;
    if (is_path_equal(host, box, path))
        return 0;
    if (!is_path_equal(host, crossing->base->index.entries, path) &&
        !is_in_tree(head, git_index_get_bypath(box, path, 0)))
        return 0;
    for (int stage = 0; stage < STAGES; stage++) {
        const git_index_entry *entry = git_index_get_bypath(box, path, stage);
        if (entry != NULL && check_entry(crossing, head, entry, err) < 0)
            return -1;
    }
    for (int stage = 0; stage < STAGES; stage++) {
        const git_index_entry *entry = git_index_get_bypath(box, path, stage);
        if (entry == NULL)
            (void)git_index_remove(host, path, stage); /* it fails if there is none */
        else if (add_entry(host, entry, err) < 0)
            return -1;
    }
    return 0;
}

int cross_index(struct crossing *crossing, struct error *err) {
    AUTO_GIT(object) *head = NULL;
    AUTO_STRV struct strv paths = {0};
    /* HEAD may name a branch that has no commit yet. */
    (void)git_revparse_single(&head, crossing->repository->git, "HEAD^{tree}");
    list_differences(crossing->base->index.entries, crossing->box.index.entries, &paths);
    list_differences(crossing->box.index.entries, crossing->base->index.entries, &paths);
    strv_sort(&paths);
    for (size_t i = 0; i < paths.len; i++) {
        struct error why;
        if (i > 0 && strcmp(paths.items[i - 1], paths.items[i]) == 0)
            continue;
        if (cross_path(crossing, (const git_tree *)head, paths.items[i], &why) == 0)
            continue;
        if (why.kind != ERROR_TAMPERED)
            return error_copy(err, &why);
        strv_addf(crossing->news, "%s is no longer staged: %s", paths.items[i], why.text);
    }
    if (index_file_pack(&crossing->host.index, err) < 0)
        return -1;
    return index_file_write(&crossing->host.index, crossing->repository->folders.own, "index", err);
}
