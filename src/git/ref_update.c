#include "git/ref_update.h"

#include "base/text.h"
#include "git/files.h"

/* libgit2 reports a name that clashes with a folder of refs in several ways. */
static int check_status(int status, struct error *err) {
    if (status >= 0)
        return 0;
    const char *reason = libgit2_reason();
    enum error_kind kind = ERROR_OTHER;
    if (status == GIT_EMODIFIED || status == GIT_ELOCKED || status == GIT_EEXISTS ||
        status == GIT_ENOTFOUND)
        kind = ERROR_TRY_AGAIN;
    else if (status == GIT_EDIRECTORY || status == GIT_EINVALIDSPEC ||
             (git_error_last() != NULL && git_error_last()->klass == GIT_ERROR_REFERENCE))
        kind = ERROR_TAMPERED;
    return error_set_kind(err, kind, "%s", reason);
}

int ref_keep(const struct crossing *crossing, const char *name, const git_oid *id, const char *note,
             struct error *err) {
    git_repository *git = crossing->repository->git;
    AUTO_GIT(reference) *made = NULL;
    if (git_reference_ensure_log(git, name) < 0 ||
        git_reference_create(&made, git, name, id, true, note) < 0)
        return error_libgit2(err, name);
    return 0;
}

static int push_stash(const struct crossing *crossing, const git_oid *id, struct error *err) {
    AUTO_GIT(commit) *commit = NULL;
    if (git_commit_lookup(&commit, crossing->repository->git, id) < 0)
        return error_libgit2(err, "cannot read a stash");
    AUTO_BUF struct buf note = {0};
    text_put_safe_line(&note, span_of(git_commit_summary(commit)));
    return ref_keep(crossing, REF_STASH, id, buf_str(&note), err);
}

static int drop_stash(const struct crossing *crossing, const git_oid *id, struct error *err) {
    git_repository *git = crossing->repository->git;
    AUTO_GIT(reflog) *log = NULL;
    if (git_reflog_read(&log, git, REF_STASH) < 0)
        return error_libgit2(err, "cannot read the stash");
    for (size_t i = 0; i < git_reflog_entrycount(log); i++)
        if (git_oid_equal(git_reflog_entry_id_new(git_reflog_entry_byindex(log, i)), id))
            return check_status(git_stash_drop(git, i), err);
    return 0;
}

static bool has_value(const git_reference *ref, const char *value) {
    if (git_reference_type(ref) == GIT_REFERENCE_SYMBOLIC)
        return ref_values_equal(git_reference_symbolic_target(ref), value);
    return ref_values_equal(oid_text_of(git_reference_target(ref)).hex, value);
}

static int check_value(git_repository *git, const char *name, const char *value,
                       git_reference **ref, struct error *err) {
    if (check_status(git_reference_lookup(ref, git, name), err) < 0)
        return -1;
    return has_value(*ref, value) ? 0
                                  : error_set_kind(err, ERROR_TRY_AGAIN, "%s keeps changing", name);
}

static int delete_ref(const struct crossing *crossing, const char *name, const char *from,
                      struct error *err) {
    AUTO_GIT(reference) *ref = NULL;
    git_oid id = {{0}};
    if (oid_parse(span_of(from), &id) && ref_keep(crossing, REF_DELETED, &id, name, err) < 0)
        return -1;
    if (span_starts(span_of(name), REF_STASH_ENTRY))
        return drop_stash(crossing, &id, err);
    if (check_value(crossing->repository->git, name, from, &ref, err) < 0)
        return -1;
    return check_status(git_reference_delete(ref), err);
}

/* The caller holds the index's lock, without which git does not switch branches. */
static int move_head(const struct crossing *crossing, const char *from, const char *to,
                     struct error *err) {
    git_repository *git = crossing->repository->git;
    AUTO_GIT(reference) *head = NULL;
    git_oid id;
    if (check_value(git, "HEAD", from, &head, err) < 0)
        return -1;
    if (oid_parse(span_of(to), &id))
        return check_status(git_repository_set_head_detached(git, &id), err);
    return check_status(git_repository_set_head(git, to), err);
}

/* git keeps it as a plain file, with no log. */
static int write_merge_head(const struct crossing *crossing, const char *to, struct error *err) {
    int folder = crossing->repository->folders.own;
    AUTO_FREE char *line = to != NULL ? text_format("%s\n", to) : NULL;
    int result = to != NULL ? files_write(folder, "MERGE_HEAD", span_of(line), NULL)
                            : files_remove(folder, "MERGE_HEAD");
    return result < 0 ? error_errno(err, "cannot write MERGE_HEAD") : 0;
}

int ref_update(const struct crossing *crossing, const char *name, const char *from, const char *to,
               struct error *err) {
    AUTO_GIT(reference) *existing = NULL;
    git_oid old_id;
    git_oid new_id;
    if (ref_values_equal(from, to))
        return 0;
    if (strcmp(name, "MERGE_HEAD") == 0)
        return write_merge_head(crossing, to, err);
    if (to == NULL)
        return delete_ref(crossing, name, from, err);
    if (strcmp(name, "HEAD") == 0)
        return move_head(crossing, from, to, err);
    if (!oid_parse(span_of(to), &new_id) || (from != NULL && !oid_parse(span_of(from), &old_id)))
        return error_refuse(err, "it is damaged on the host");
    if (span_starts(span_of(name), REF_STASH_ENTRY))
        return push_stash(crossing, &new_id, err);
    git_repository *git = crossing->repository->git;
    if (from == NULL && git_reference_lookup(&existing, git, name) == 0 &&
        git_reference_type(existing) == GIT_REFERENCE_SYMBOLIC)
        return error_refuse(err, "it is a symbolic ref on the host");
    AUTO_GIT(reference) *moved = NULL;
    return check_status(git_reference_create_matching(&moved, git, name, &new_id, from != NULL,
                                                      from != NULL ? &old_id : NULL,
                                                      crossing->reason),
                        err);
}
