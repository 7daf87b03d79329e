#include "checkpoint/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/utf8.h"
#include "checkpoint/database_files.h"
#include "checkpoint/draft.h"
#include "checkpoint/handle.h"
#include "checkpoint/reserve.h"

#define ASIDE_STEM_MAX_BYTES 200 /* leaves room in a name for the suffixes */
#define BLOCK_BYTES 512          /* the unit of st_blocks */
#define FILE_BLOCK_BYTES 4096    /* what a file takes up is usually a multiple of this */

struct part {
    struct part_name name;
    struct draft_name draft;
    struct item now; /* absent once it has been taken away */
    const struct item *want;
    const struct node *seen; /* what the checkpoint found there, or NULL */
    bool is_touched;
};

struct work {
    struct history *history;
    const struct swap *swap;
    const char *aside;
    int folder;
    struct part parts[DATABASE_PARTS];
    size_t count;
    bool is_half_done; /* the drafts then stay, as a sign to the next run */
    struct error *err;
};

static int fail(struct work *work, const char *what) {
    bool is_full = errno == ENOSPC || errno == EDQUOT;
    error_format_errno(work->err, "%s", what);
    return is_full ? SWAP_DISK_FULL : -1;
}

/* The change time is no guide here: removing one hard link alters it for the others. */
static int check_part(struct work *work, const struct part *part) {
    struct stat status;
    if (fstatat(work->folder, part->name.text, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || errno == ENAMETOOLONG ? 0 : fail(work, "cannot look at it");
    struct stamp stamp = stamp_of(&status);
    const struct stamp *seen = part->seen != NULL ? &part->seen->stamp : NULL;
    if (part->now.kind != ITEM_ABSENT && seen != NULL && stamp.inode == seen->inode &&
        (!item_has_contents(&part->now) ||
         (stamp.size == seen->size && stamp.modified_ns == seen->modified_ns)))
        return 0;
    return error_set(work->err, "it has just been changed");
}

static int check_unchanged(struct work *work) {
    for (size_t i = 0; i < work->count; i++)
        if (check_part(work, &work->parts[i]) < 0)
            return -1;
    if (work->count > 1 && database_is_open(work->folder, work->parts[PART_MAIN].name.text))
        return error_set(work->err, "a program has just opened this database");
    return 0;
}

/* A file that cannot have its owner back must not lend ours. */
static int set_owner_and_mode(int fd, const struct item *want) {
    mode_t mode = want->mode;
    if (fchown(fd, want->uid, want->gid) < 0 && want->kind == ITEM_FILE)
        mode &= ~(mode_t)(S_ISUID | S_ISGID);
    return fchmod(fd, mode);
}

static void remove_draft(int folder, const char *draft) {
    if (unlinkat(folder, draft, 0) < 0 && errno != ENOENT)
        (void)unlinkat(folder, draft, AT_REMOVEDIR);
}

static void remove_drafts(const struct work *work) {
    for (size_t i = 0; i < work->count; i++)
        if (work->parts[i].want->kind != ITEM_ABSENT)
            remove_draft(work->folder, work->parts[i].draft.text);
}

/* Returns 0, or -1 with errno. */
static int make_draft(int folder, const char *draft, const struct item *want,
                      const struct buf *contents) {
    remove_draft(folder, draft);
    if (want->kind == ITEM_LINK) {
        if (symlinkat(buf_str(contents), folder, draft) < 0)
            return -1;
        /* A link that cannot have its owner back is restored even so. */
        bool has_owner = fchownat(folder, draft, want->uid, want->gid, AT_SYMLINK_NOFOLLOW) == 0;
        return has_owner || errno != ENOENT ? 0 : -1;
    }
    if (want->kind == ITEM_FOLDER && mkdirat(folder, draft, 0700) < 0)
        return -1;
    int flags = want->kind == ITEM_FOLDER ? O_RDONLY | O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    int fd = openat(folder, draft, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && fd_write_all(fd, buf_view(contents), -1) == 0 &&
        set_owner_and_mode(fd, want) == 0)
        return close(fd);
    fd_close(&fd);
    return -1;
}

static bool needs_draft(const struct part *part) {
    return part->is_touched && part->want->kind != ITEM_ABSENT;
}

static int write_drafts(struct work *work) {
    AUTO_BUF struct buf contents = {0};
    for (size_t i = 0; i < work->count; i++) {
        const struct part *part = &work->parts[i];
        if (!needs_draft(part))
            continue;
        buf_clear(&contents);
        if (item_has_contents(part->want) &&
            store_get(work->history->store, &part->want->id, &contents, work->err) < 0)
            return -1;
        if (make_draft(work->folder, part->draft.text, part->want, &contents) < 0)
            return fail(work, "cannot write it");
    }
    return 0;
}

static bool is_free_name(const struct work *work, const char *main_name) {
    struct stat status;
    for (size_t i = 0; i < work->count; i++)
        if (fstatat(work->folder, database_part_name(main_name, i).text, &status,
                    AT_SYMLINK_NOFOLLOW) == 0)
            return false;
    return true;
}

static void note_aside(const struct work *work, const char *name) {
    AUTO_BUF struct buf note = {0};
    item_put_path(&note, "", work->swap->path);
    buf_add_str(&note, " held what no checkpoint can bring back, so that is kept beside it as ");
    item_put_path(&note, "", name);
    strv_add(&work->history->notes, buf_str(&note));
}

/* A database's WAL and journal are linked to their new names before the main file moves, so that it
 * is never without them. Where there are no hard links, they move first. */
static int move_aside(struct work *work) {
    char name[NAME_MAX + 1];
    struct span stem = utf8_head(span_of(work->parts[0].name.text), ASIDE_STEM_MAX_BYTES);
    unsigned tries = 0;
    do
        snprintf(name, sizeof name, "%.*s%s%.0u", SPAN_ARG(stem), work->aside, tries++);
    while (!is_free_name(work, name) && tries < TREE_MAX_ITEMS);
    int folder = work->folder;
    for (size_t i = min_size(work->count, DATABASE_DATA_PARTS); i-- > 0;) {
        const char *from = work->parts[i].name.text;
        struct part_name to = database_part_name(name, i);
        if (work->parts[i].now.kind == ITEM_ABSENT)
            continue;
        if (i != PART_MAIN && linkat(folder, from, folder, to.text, 0) == 0)
            continue;
        if (renameat(folder, from, folder, to.text) < 0)
            return fail(work, "cannot move it aside");
        work->parts[i].now = (struct item){0};
        work->is_half_done = true;
    }
    note_aside(work, name);
    return 0;
}

static int take_away(struct work *work, struct part *part) {
    if (part->now.kind == ITEM_ABSENT)
        return 0;
    int flags = part->now.kind == ITEM_FOLDER ? AT_REMOVEDIR : 0;
    if (unlinkat(work->folder, part->name.text, flags) < 0 && errno != ENOENT) {
        bool has_contents = errno == ENOTEMPTY || errno == EEXIST;
        return has_contents && part->want->kind != ITEM_ABSENT ? move_aside(work)
                                                               : fail(work, "cannot remove it");
    }
    part->now = (struct item){0};
    work->is_half_done = true;
    return 0;
}

static int put_in_place(struct work *work, struct part *part) {
    bool rename_replaces = item_has_contents(&part->now) && item_has_contents(part->want);
    int result = rename_replaces ? 0 : take_away(work, part);
    if (result == 0 && part->want->kind != ITEM_ABSENT &&
        renameat(work->folder, part->draft.text, work->folder, part->name.text) < 0)
        return fail(work, "cannot replace it");
    return result;
}

static bool holds_irreplaceable_data(const struct work *work) {
    for (size_t i = 0; i < min_size(work->count, DATABASE_DATA_PARTS); i++)
        if (item_is_irreplaceable(&work->parts[i].now))
            return true;
    return false;
}

static void touch_all_data(struct work *work) {
    for (size_t i = 0; i < min_size(work->count, DATABASE_DATA_PARTS); i++) {
        struct part *part = &work->parts[i];
        part->is_touched |= part->now.kind != ITEM_ABSENT || part->want->kind != ITEM_ABSENT;
    }
}

/* A main file is never left beside another moment's WAL or journal: it goes first and comes last.
 */
static int commit(struct work *work) {
    struct part *parts = work->parts;
    int result = check_unchanged(work);
    if (result == 0 && holds_irreplaceable_data(work))
        result = move_aside(work);
    if (result == 0 && parts[PART_MAIN].is_touched &&
        (parts[PART_WAL].is_touched || parts[PART_JOURNAL].is_touched))
        result = take_away(work, &parts[PART_MAIN]);
    for (size_t i = work->count; result == 0 && i-- > 0;)
        if (parts[i].is_touched)
            result = put_in_place(work, &parts[i]);
    return result;
}

static uint64_t bytes_of(const struct store *store, const struct item *item) {
    struct object_head head;
    return item->kind == ITEM_FILE && store_peek(store, &item->id, &head) ? head.size : 0;
}

uint64_t swap_wanted_bytes(const struct store *store, const struct swap *swap) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < swap->parts; i++)
        bytes += bytes_of(store, &swap->want[i]);
    return bytes;
}

/* Whether what is there is all in the store, and takes up the room that what is wanted needs. */
static bool removal_makes_room(const struct work *work) {
    uint64_t freed = 0;
    uint64_t needed = 0;
    if (work->parts[0].now.kind != ITEM_FILE || work->parts[0].want->kind == ITEM_ABSENT ||
        holds_irreplaceable_data(work))
        return false;
    for (size_t i = 0; i < work->count; i++) {
        const struct part *part = &work->parts[i];
        struct stat status;
        if (i == PART_SHM && !part->is_touched)
            continue;
        uint64_t bytes = bytes_of(work->history->store, part->want);
        needed += (bytes + FILE_BLOCK_BYTES - 1) / FILE_BLOCK_BYTES * FILE_BLOCK_BYTES;
        if (fstatat(work->folder, part->name.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_nlink == 1)
            freed += (uint64_t)status.st_blocks * BLOCK_BYTES;
    }
    return freed > 0 && freed >= needed;
}

/* On a full disk, the old files go before the new are written. An empty draft stays meanwhile. */
static int remove_and_write_drafts(struct work *work) {
    static const struct item empty_file = {
        .kind = ITEM_FILE, .mode = 0600, .uid = UINT32_MAX, .gid = UINT32_MAX};
    touch_all_data(work);
    remove_drafts(work);
    if (make_draft(work->folder, work->parts[0].draft.text, &empty_file, &(struct buf){0}) < 0)
        return fail(work, "cannot write it");
    int result = check_unchanged(work);
    for (size_t i = 0; result == 0 && i < work->count; i++)
        if (work->parts[i].is_touched)
            result = take_away(work, &work->parts[i]);
    return result == 0 ? write_drafts(work) : result;
}

static int replace(struct work *work) {
    if (holds_irreplaceable_data(work))
        touch_all_data(work);
    int result = write_drafts(work);
    if (result == SWAP_DISK_FULL) {
        reserve_release_if_needed(work->history->store->top_fd, RESERVE_FOR_UNDO);
        result = write_drafts(work);
    }
    if (result == SWAP_DISK_FULL && removal_makes_room(work))
        result = remove_and_write_drafts(work);
    if (result == 0)
        result = commit(work);
    if (result < 0 && !work->is_half_done)
        remove_drafts(work);
    return result;
}

static int set_folder_mode(struct work *work, const struct part *part) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    if (handle_open(&handle, work->folder, part->name.text, S_IFDIR, S_IRUSR) < 0)
        return fail(work, "cannot set its mode");
    if (fchmod(handle.fd, part->want->mode) < 0)
        return fail(work, "cannot set its mode");
    handle.mode_to_restore = -1;
    return 0;
}

int swap_perform(struct history *history, const char *aside, const struct swap *swap,
                 struct error *err) {
    AUTO_HANDLE struct handle folder = HANDLE_NONE;
    const char *name = NULL;
    if (handle_open_folder_of(&folder, history->journal.workspace, swap->path, S_IWUSR, &name) < 0)
        return error_errno(err, "cannot open its folder");
    struct work work = {history, swap, aside, folder.fd, .count = swap->parts, .err = err};
    for (size_t i = 0; i < swap->parts; i++) {
        struct part *part = &work.parts[i];
        AUTO_FREE char *path = database_part_path(swap->path, i);
        *part =
            (struct part){database_part_name(name, i), .now = swap->now[i], .want = &swap->want[i]};
        part->draft = draft_name_for(&history->journal, part->name.text);
        part->seen = node_at(&history->scanner.root, path);
        part->is_touched = !item_same(&part->now, part->want);
    }
    if (swap->parts == 1 && swap->now->kind == ITEM_FOLDER && swap->want->kind == ITEM_FOLDER)
        return set_folder_mode(&work, &work.parts[0]);
    return replace(&work);
}
