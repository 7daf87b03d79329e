#include "git/session.h"

#include <unistd.h>

#include "base/text.h"
#include "git/hidden.h"
#include "git/names.h"
#include "git/sync.h"
#include "mounts/path_scan_add.h"
#include "os/caller.h"
#include "os/path.h"
#include "os/say.h"

#define TARGET_FORMAT "/.mcp-box-git/%zu"
#define LOCK_WAIT_MS 2000 /* for the person's git */

/* One work tree that the box has mounted. */
struct git_checkout {
    struct repository repository;
    struct private_folder folder;
    char *target;
    struct strv folded_protected_paths; /* as in struct crossing */
    struct strv folded_hidden_paths;    /* likewise */
    struct strv hidden_paths;           /* as in hidden.h */
    bool is_worth_keeping;              /* the box may have work that has not crossed */
    struct error failure;               /* that was last told of */
};

/* Replaces `relative` by those of the host's `paths` that lie in the work tree. */
static void list_in_work_tree(const struct git_checkout *checkout, const struct strv *paths,
                              struct strv *relative) {
    strv_free(relative);
    for (size_t i = 0; i < paths->len; i++) {
        const char *rest = path_below(paths->items[i], checkout->repository.top);
        if (rest != NULL && rest[0] != '\0')
            strv_add(relative, rest + 1);
    }
}

static void list_folded(const struct strv *paths, struct strv *folded_paths) {
    strv_free(folded_paths);
    for (size_t i = 0; i < paths->len; i++) {
        AUTO_BUF struct buf folded = {0};
        names_fold(span_of(paths->items[i]), &folded);
        if (folded.len > 0)
            strv_add(folded_paths, buf_str(&folded));
    }
}

static void take_protection(struct git_checkout *checkout, const struct protection *protection) {
    AUTO_STRV struct strv paths = {0};
    list_in_work_tree(checkout, &protection->hidden, &checkout->hidden_paths);
    list_in_work_tree(checkout, &protection->paths, &paths);
    list_folded(&checkout->hidden_paths, &checkout->folded_hidden_paths);
    list_folded(&paths, &checkout->folded_protected_paths);
}

/* The box could read the objects all the same, through their own mount. */
static int check_not_hidden(const struct repository *repository, const struct strv *hidden,
                            struct error *err) {
    AUTO_FREE char *objects = path_tidy(repository->common_path, "objects");
    AUTO_FREE char *entry = path_tidy(repository->top, ".git");
    for (size_t i = 0; i < hidden->len; i++) {
        const char *path = hidden->items[i];
        if (path_below(entry, path) != NULL || path_overlaps(objects, path))
            return error_set(err, "%s is hidden, and git needs it; drop --git, or that --hide",
                             path);
    }
    return 0;
}

static struct sync sync_of(struct git_checkout *checkout, struct private_folder *folder,
                           enum git_moment moment, struct strv *news) {
    /* A lock that the person has been told of does not slow the later calls. */
    bool has_told_of_failure = checkout->failure.text[0] != '\0';
    bool waits = moment == GIT_MOMENT_END || (moment == GIT_MOMENT_CALL && !has_told_of_failure);
    return (struct sync){.repository = &checkout->repository,
                         .folder = folder,
                         .folded_protected_paths = &checkout->folded_protected_paths,
                         .folded_hidden_paths = &checkout->folded_hidden_paths,
                         .news = news,
                         .hidden_paths = &checkout->hidden_paths,
                         .wait_ms = waits ? LOCK_WAIT_MS : 0,
                         .is_box_working = moment == GIT_MOMENT_BUSY,
                         .is_last = moment == GIT_MOMENT_END};
}

static int recover(struct git_checkout *checkout, const char *path, struct strv *news,
                   struct error *err) {
    AUTO(private_folder_close) struct private_folder folder;
    int taken = private_folder_take_over(&folder, path, err);
    if (taken <= 0)
        return taken;
    struct sync sync = sync_of(checkout, &folder, GIT_MOMENT_END, news);
    bool is_deserted = private_folder_is_deserted(&folder);
    sync_break_lock(&sync);
    int result = folder.git_fd >= 0 ? sync_run(&sync, err) : 0;
    if (is_deserted && (result == 0 || err->kind == ERROR_TAMPERED))
        private_folder_remove(&folder);
    return result;
}

static void recover_all(struct git_checkout *checkout, struct strv *news) {
    AUTO_STRV struct strv paths = {0};
    struct error why;
    if (private_folder_list(&checkout->repository, &paths, &why) < 0)
        strv_add(news, why.text);
    for (size_t i = 0; i < paths.len; i++)
        if (recover(checkout, paths.items[i], news, &why) < 0)
            strv_addf(news, "cannot pass on what an earlier box left in %s: %s", paths.items[i],
                      why.text);
}

static int open_checkout(struct git_checkout *checkout, const char *top, const char *box_id,
                         const struct protection *protection, struct error *err) {
    AUTO_STRV struct strv news = {0};
    if (repository_open(&checkout->repository, top, err) < 0)
        return -1;
    if (caller_identity().uid != geteuid())
        return error_set(err, "under sudo it would get files of root's; run mcp-box as yourself");
    if (check_not_hidden(&checkout->repository, &protection->hidden, err) < 0)
        return -1;
    take_protection(checkout, protection);
    recover_all(checkout, &news);
    say_each(&news);
    if (private_folder_create(&checkout->folder, &checkout->repository, box_id, checkout->target,
                              err) < 0)
        return -1;
    struct sync sync = sync_of(checkout, &checkout->folder, GIT_MOMENT_CALL, &news);
    return sync_run(&sync, err);
}

static const struct git_checkout *checkout_at(const struct git_session *session, const char *top) {
    for (size_t i = 0; i < session->len; i++)
        if (strcmp(session->checkouts[i].repository.top, top) == 0)
            return &session->checkouts[i];
    return NULL;
}

static void warn_of_no_repository(const struct mounts *mounts) {
    const struct mount *workspace = mounts_with_role(mounts, MOUNT_WORKSPACE);
    if (workspace != NULL)
        say("warning: --git does nothing, as %s is not the top of a git repository; give "
            "--workspace the folder that has .git, or run `git init` there",
            workspace->source);
    else
        say("warning: --git does nothing, as no git repository is mounted writable; add "
            "--workspace DIR or --project");
}

int git_session_open(struct git_session *session, const char *box_id, const struct mounts *mounts,
                     const struct protection *protection, struct error *err) {
    for (size_t i = 0; i < mounts->len; i++) {
        const char *top = mounts->items[i].source;
        if (!path_scan_covers(&mounts->items[i]) || !repository_is_at(top) ||
            checkout_at(session, top) != NULL)
            continue;
        struct git_checkout *checkout = ARRAY_ADD(session->checkouts, session->len);
        checkout->folder = PRIVATE_FOLDER_CLOSED;
        checkout->target = text_format(TARGET_FORMAT, session->len);
        if (open_checkout(checkout, top, box_id, protection, err) < 0)
            return error_wrap(err, "--git cannot use the repository at %s", top);
    }
    if (session->len == 0)
        warn_of_no_repository(mounts);
    return 0;
}

int git_session_protect(struct git_session *session, const struct protection *protection,
                        struct error *err) {
    for (size_t i = 0; i < session->len; i++) {
        struct git_checkout *checkout = &session->checkouts[i];
        AUTO_FREE char *scratch = private_folder_scratch_index(&checkout->folder);
        take_protection(checkout, protection);
        if (hidden_apply(&checkout->hidden_paths, checkout->folder.git_fd, scratch, err) < 0)
            return -1;
    }
    return 0;
}

/* Drops the pairs (see struct protection) that confirm a mount at or below `target`. */
static void drop_nested(struct strv *nested, const char *target) {
    struct strv kept = {0};
    for (size_t i = 0; i + 1 < nested->len; i += 2) {
        if (path_below(strchr(nested->items[i + 1], '/'), target) != NULL)
            continue;
        strv_add(&kept, nested->items[i]);
        strv_add(&kept, nested->items[i + 1]);
    }
    strv_free(nested);
    *nested = kept;
}

static void drop_mounts(struct mounts *mounts, const char *target) {
    for (size_t i = mounts->len; i-- > 0;)
        if (path_below(mounts->items[i].target, target) != NULL)
            mounts_remove(mounts, i);
}

/* A .git file stays a protected path, whose loss the init reports. */
static int cover_entry(const struct git_checkout *checkout, const char *target,
                       struct mounts *mounts, struct strv *nested, struct error *err) {
    bool is_file = checkout->repository.has_git_file;
    const struct mount *covered = mounts_with_target(mounts, target);
    bool is_watched = is_file && covered != NULL && covered->role == MOUNT_PROTECTED;
    AUTO_FREE char *source = path_tidy(checkout->folder.path, is_file ? "git-file" : "git");
    struct mount cover = {.source = source,
                          .target = (char *)target,
                          .writable = !is_file,
                          .role = is_watched ? MOUNT_PROTECTED : MOUNT_DATA};
    drop_mounts(mounts, target);
    drop_nested(nested, target);
    return mounts_put(mounts, &cover, err);
}

static int add_own_mounts(const struct git_checkout *checkout, struct mounts *mounts,
                          struct error *err) {
    AUTO_FREE char *objects = path_tidy(checkout->repository.common_path, "objects");
    AUTO_FREE char *objects_target = text_format("%s" TARGET_OBJECTS, checkout->target);
    AUTO_FREE char *git = path_tidy(checkout->folder.path, "git");
    AUTO_FREE char *git_target = text_format("%s" TARGET_GIT, checkout->target);
    if (mounts_put(mounts, &(struct mount){.source = objects, .target = objects_target}, err) < 0)
        return -1;
    if (!checkout->repository.has_git_file)
        return 0;
    return mounts_put(
        mounts,
        &(struct mount){.source = git, .target = git_target, .writable = true, .role = MOUNT_DATA},
        err);
}

static int mount_checkout(const struct git_checkout *checkout, struct mounts *mounts,
                          struct strv *nested, struct error *err) {
    AUTO_STRV struct strv entries = {0}; /* one for each place at which the box has the work tree */
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (mount->writable && strcmp(mount->source, checkout->repository.top) == 0)
            strv_addf(&entries, "%s/.git", mount->target);
    }
    for (size_t i = 0; i < entries.len; i++)
        if (cover_entry(checkout, entries.items[i], mounts, nested, err) < 0)
            return -1;
    return add_own_mounts(checkout, mounts, err);
}

int git_session_mount(const struct git_session *session, struct mounts *mounts, struct strv *nested,
                      struct error *err) {
    for (size_t i = 0; i < session->len; i++)
        if (mount_checkout(&session->checkouts[i], mounts, nested, err) < 0)
            return -1;
    return 0;
}

static void tell_of_failure(struct git_checkout *checkout, enum git_moment moment,
                            const struct error *why, struct strv *news) {
    const char *top = checkout->repository.top;
    if (moment == GIT_MOMENT_IDLE || moment == GIT_MOMENT_BUSY)
        return;
    if (moment == GIT_MOMENT_END && checkout->is_worth_keeping)
        strv_addf(news,
                  "the box's git work is kept for the next run with --git, as it cannot be passed "
                  "on to %s now: %s",
                  top, why->text);
    else if (strcmp(checkout->failure.text, why->text) != 0)
        strv_addf(news, "git in the box is not in step with %s: %s", top, why->text);
    checkout->failure = *why;
}

static void sync_checkout(struct git_checkout *checkout, enum git_moment moment,
                          struct strv *news) {
    struct sync sync = sync_of(checkout, &checkout->folder, moment, news);
    struct error why;
    if (moment == GIT_MOMENT_END)
        recover_all(checkout, news);
    bool has_failed = sync_run(&sync, &why) < 0;
    checkout->is_worth_keeping =
        moment != GIT_MOMENT_END || (has_failed && why.kind != ERROR_TAMPERED);
    if (has_failed)
        tell_of_failure(checkout, moment, &why, news);
    else if (moment != GIT_MOMENT_BUSY)
        checkout->failure.text[0] = '\0';
}

void git_session_sync(struct git_session *session, enum git_moment moment, struct strv *news) {
    for (size_t i = 0; i < session->len; i++)
        sync_checkout(&session->checkouts[i], moment, news);
}

void git_session_close(struct git_session *session) {
    for (size_t i = 0; i < session->len; i++) {
        struct git_checkout *checkout = &session->checkouts[i];
        if (!checkout->is_worth_keeping)
            private_folder_remove(&checkout->folder);
        private_folder_close(&checkout->folder);
        repository_close(&checkout->repository);
        strv_free(&checkout->folded_protected_paths);
        strv_free(&checkout->folded_hidden_paths);
        strv_free(&checkout->hidden_paths);
        free(checkout->target);
    }
    free(session->checkouts);
    *session = (struct git_session){0};
}
