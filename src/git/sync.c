#include "git/sync.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "git/cross_index.h"
#include "git/cross_refs.h"
#include "git/files.h"
#include "git/hidden.h"
#include "os/sha256.h"

#define RETRY_MS 20
#define QUIET_MS 500
#define INDEX_LOCK "index.lock"

static void state_free(struct git_state *state) {
    refs_free(&state->refs);
    index_file_free(&state->index);
}

/* One attempt. */
struct round {
    struct crossing crossing;
    struct digest box_index; /* as it was read */
    bool has_index;          /* the box has one that can be read */
    bool has_staged;
    bool has_moved_refs;
};

static void round_free(struct round *round) {
    state_free(&round->crossing.box);
    state_free(&round->crossing.host);
    import_free(&round->crossing.import);
}

static struct git_folders box_folders(const struct sync *sync) {
    return (struct git_folders){sync->folder->git_fd, sync->folder->git_fd};
}

static int read_state(struct git_folders folders, struct git_state *state, struct stamps *stamps,
                      struct error *err) {
    state_free(state);
    if (refs_read(folders, &state->refs, stamps, err) < 0)
        return -1;
    return index_file_read(&state->index, folders.own, "index", err);
}

static bool have_same_bytes(const struct index_file *a, const struct index_file *b) {
    return span_equals(buf_view(&a->bytes), buf_view(&b->bytes));
}

/* Returns 1 if the two have other entries, and 0 if they have the same. */
static int compare_indexes(const struct sync *sync, struct index_file *a, struct index_file *b,
                           struct error *err) {
    if (have_same_bytes(a, b))
        return 0;
    AUTO_FREE char *scratch = private_folder_scratch_index(sync->folder);
    if (index_file_parse_untrusted(a, scratch, err) < 0 ||
        index_file_parse_untrusted(b, scratch, err) < 0)
        return -1;
    return !index_files_equal(a, b);
}

bool sync_has_all_crossed(struct private_folder *folder) {
    const struct sync sync = {.folder = folder};
    AUTO(state_free) struct git_state box = {0};
    struct error ignored;
    if (folder->git_fd < 0)
        return true;
    if (read_state(box_folders(&sync), &box, NULL, &ignored) < 0 ||
        !refs_equal(&box.refs, &folder->base.refs))
        return false;
    return box.index.bytes.len == 0 ||
           compare_indexes(&sync, &box.index, &folder->base.index, &ignored) == 0;
}

/* What is wrong with the host's side is never a reason to give up the box's work. */
static int read_host(const struct sync *sync, struct crossing *crossing, struct stamps *stamps,
                     struct error *err) {
    if (read_state(sync->repository->folders, &crossing->host, stamps, err) < 0)
        return error_mark(err, ERROR_OTHER);
    return 0;
}

static int parse_host_index(const struct sync *sync, struct crossing *crossing, struct error *err) {
    AUTO_FREE char *scratch = private_folder_scratch_index(sync->folder);
    if (index_file_parse(&crossing->host.index, scratch, err) == 0)
        return 0;
    error_mark(err, ERROR_OTHER);
    return error_add_fix(err,
                         "if it is split or sparse, run `git update-index --no-split-index` or "
                         "`git sparse-checkout reapply --no-sparse-index`");
}

/* Returns 1 if the box has staged something. An index that is missing or damaged stands for no
 * change, and is left empty in `crossing`, so that the box gets a new one. */
static int find_staged(const struct sync *sync, struct crossing *crossing, struct error *err) {
    struct index_file *index = &crossing->box.index;
    struct error why;
    int result =
        index->bytes.len > 0 ? compare_indexes(sync, index, &crossing->base->index, &why) : 0;
    if (result >= 0)
        return result;
    if (why.kind != ERROR_TAMPERED)
        return error_copy(err, &why);
    strv_addf(sync->news, "what the box had staged was not passed on: %s", why.text);
    index_file_free(index);
    return 0;
}

static char *lock_owner(const struct sync *sync) {
    return text_format("mcp-box %s\n", private_folder_box(sync->folder));
}

void sync_break_lock(const struct sync *sync) {
    AUTO_FREE char *owner = lock_owner(sync);
    lock_file_break(sync->repository->folders.own, INDEX_LOCK, owner);
}

static int lock_host(const struct sync *sync, struct lock_file *lock, struct error *err) {
    AUTO_FREE char *owner = lock_owner(sync);
    const char *folder = sync->repository->own_path;
    if (lock_file_take(lock, sync->repository->folders.own, INDEX_LOCK, owner) == 0)
        return 0;
    if (errno != EEXIST)
        return error_errno(err, "cannot create %s/" INDEX_LOCK, folder);
    return error_set_kind(err, ERROR_TRY_AGAIN,
                          "%s/" INDEX_LOCK
                          " exists; let that git command end, or remove the file if none runs",
                          folder);
}

/* The index stays locked while the refs move. A commit of the person's between the two would take
 * the box's changes back. */
static int cross(const struct sync *sync, struct crossing *crossing, bool has_staged,
                 struct error *err) {
    AUTO_LOCK_FILE struct lock_file lock = {0};
    if (cross_refs_prepare(crossing, err) < 0)
        return -1;
    if (has_staged && cross_index_prepare(crossing, err) < 0)
        return -1;
    if (lock_host(sync, &lock, err) < 0)
        return -1;
    if (read_host(sync, crossing, NULL, err) < 0 || parse_host_index(sync, crossing, err) < 0)
        return -1;
    if (cross_refs(crossing, err) < 0)
        return -1;
    return has_staged ? cross_index(crossing, err) : 0;
}

/* Moves `state` into the base. */
static int set_base(const struct sync *sync, struct git_state *state, bool with_index,
                    struct error *err) {
    struct git_state *base = &sync->folder->base;
    refs_free(&base->refs);
    base->refs = state->refs;
    state->refs = (struct refs){0};
    if (with_index) {
        index_file_free(&base->index);
        base->index = state->index;
        state->index = (struct index_file){0};
    }
    return private_folder_save_base(sync->folder, with_index, err);
}

/* Whether the box's folder is as it was when this round read it. */
static bool is_box_unchanged(const struct sync *sync, const struct round *round) {
    AUTO(state_free) struct git_state now = {0};
    return read_state(box_folders(sync), &now, NULL, NULL) == 0 &&
           refs_equal(&now.refs, &round->crossing.base->refs) &&
           strcmp(sha256_of(buf_view(&now.index.bytes)).hex, round->box_index.hex) == 0;
}

/* A box whose git is at work is left alone, and its stamps show when that is over. */
static int give_to_box(const struct sync *sync, struct round *round, struct error *err) {
    struct crossing *crossing = &round->crossing;
    int folder = sync->folder->git_fd;
    AUTO_LOCK_FILE struct lock_file index_lock = {0};
    AUTO_LOCK_FILE struct lock_file head_lock = {0};
    AUTO_LOCK_FILE struct lock_file refs_lock = {0};
    bool is_locked = lock_file_take(&index_lock, folder, INDEX_LOCK, "") == 0 &&
                     lock_file_take(&head_lock, folder, "HEAD.lock", "") == 0 &&
                     lock_file_take(&refs_lock, folder, "packed-refs.lock", "") == 0;
    if (!is_locked || !is_box_unchanged(sync, round))
        return 0;
    if (refs_write(folder, &crossing->base->refs, &crossing->host.refs, sync->repository->folders,
                   err) < 0)
        return error_mark(err, ERROR_TAMPERED);
    AUTO_FREE char *scratch = private_folder_scratch_index(sync->folder);
    if (hidden_write_index(sync->hidden_paths, &crossing->host.index, folder, scratch, err) < 0)
        return error_mark(err, ERROR_TAMPERED);
    return set_base(sync, &crossing->host, true, err);
}

/* Returns 1 if the box lacks something of the host's. By now the base is what the box has. */
static int is_box_behind(const struct sync *sync, struct crossing *crossing, bool has_index,
                         struct error *err) {
    struct index_file *host = &crossing->host.index;
    if (!have_same_bytes(host, &crossing->base->index) && parse_host_index(sync, crossing, err) < 0)
        return -1;
    if (!refs_equal(&crossing->host.refs, &crossing->base->refs) ||
        (!has_index && host->bytes.len > 0))
        return 1;
    return compare_indexes(sync, host, &crossing->base->index, err);
}

static int read_box(const struct sync *sync, struct round *round, struct error *err) {
    struct crossing *crossing = &round->crossing;
    if (read_state(box_folders(sync), &crossing->box, &sync->folder->stamps, err) < 0)
        return -1;
    round->box_index = sha256_of(buf_view(&crossing->box.index.bytes));
    int staged = find_staged(sync, crossing, err);
    round->has_staged = staged > 0;
    round->has_index = crossing->box.index.bytes.len > 0;
    round->has_moved_refs = cross_refs_is_needed(crossing);
    return staged < 0 ? -1 : 0;
}

static int take_from_box(const struct sync *sync, struct round *round, struct error *err) {
    struct crossing *crossing = &round->crossing;
    if ((round->has_staged || round->has_moved_refs) &&
        cross(sync, crossing, round->has_staged, err) < 0)
        return -1;
    if (!round->has_staged && refs_equal(&crossing->box.refs, &crossing->base->refs))
        return 0;
    return set_base(sync, &crossing->box, round->has_index, err);
}

/* A git command fails if it finds our lock, and one often follows another. So while the box works,
 * a folder that has just been used is left for a later round, and this returns true. */
static bool put_off_if_in_use(const struct sync *sync, int folder) {
    if (!sync->is_box_working || !stamps_changed_within(folder, QUIET_MS))
        return false;
    stamps_free(&sync->folder->stamps);
    return true;
}

static int run_round(const struct sync *sync, struct round *round, struct error *err) {
    struct private_folder *folder = sync->folder;
    stamps_free(&folder->stamps);
    if (read_box(sync, round, err) < 0)
        return -1;
    /* Otherwise the person's next commit would take the files that the box is about to commit. */
    folder->holds_back_staged = sync->is_box_working && round->has_staged && !round->has_moved_refs;
    if (folder->holds_back_staged)
        return 0;
    if (round->has_moved_refs && put_off_if_in_use(sync, sync->repository->folders.own))
        return 0;
    if (take_from_box(sync, round, err) < 0)
        return -1;
    if (sync->is_last)
        return 0;
    if (read_host(sync, &round->crossing, &folder->stamps, err) < 0)
        return -1;
    int behind = is_box_behind(sync, &round->crossing, round->has_index, err);
    if (behind <= 0)
        return behind;
    return put_off_if_in_use(sync, folder->git_fd) ? 0 : give_to_box(sync, round, err);
}

static int run_once(const struct sync *sync, struct error *err) {
    AUTO_FREE char *scratch = text_format("%s/scratch-objects", sync->folder->path);
    AUTO_FREE char *reason = text_format("mcp-box: from %s", private_folder_box(sync->folder));
    AUTO(round_free) struct round round = {0};
    round.crossing = (struct crossing){.repository = sync->repository,
                                       .folded_protected_paths = sync->folded_protected_paths,
                                       .folded_hidden_paths = sync->folded_hidden_paths,
                                       .reason = reason,
                                       .news = sync->news,
                                       .base = &sync->folder->base,
                                       .import = {.host = sync->repository->objects,
                                                  .box = sync->folder->git_fd,
                                                  .scratch = scratch}};
    return run_round(sync, &round, err);
}

int sync_run(const struct sync *sync, struct error *err) {
    bool is_due = sync->is_last || (sync->folder->holds_back_staged && !sync->is_box_working);
    if (!is_due && !stamps_have_changed(&sync->folder->stamps))
        return 0;
    int64_t deadline = clock_ms() + sync->wait_ms;
    struct error why;
    while (run_once(sync, &why) < 0) {
        /* What the box has spoilt is not looked at again until it changes. */
        if (why.kind != ERROR_TAMPERED)
            stamps_free(&sync->folder->stamps);
        if (why.kind != ERROR_TRY_AGAIN || clock_left_ms(deadline) == 0)
            return error_copy(err, &why);
        clock_sleep_ms(RETRY_MS);
    }
    return 0;
}
