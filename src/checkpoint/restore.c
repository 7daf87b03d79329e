#include "checkpoint/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/utf8.h"
#include "checkpoint/handle.h"

#define ASIDE_STEM_MAX_BYTES 200 /* leaves room in a name for the suffix */

/* Where an action takes place. */
struct place {
    struct handle folder;
    const char *name;
    const struct node *seen; /* what the checkpoint found there, or NULL */
};

static void close_place(struct place *place) {
    handle_close(&place->folder);
}

static int open_place(const struct scanner *scanner, const char *path, struct place *place) {
    place->seen = &scanner->root;
    place->folder.fd = handle_open_parent(scanner->workspace, &place->name);
    char step[PATH_MAX];
    const char *name = place->name;
    struct span rest = span_of(path);
    for (struct span part; place->folder.fd >= 0 && text_split(&rest, '/', &part);) {
        AUTO_HANDLE struct handle above = place->folder;
        place->folder = HANDLE_NONE;
        if (handle_open(&place->folder, above.fd, name, S_IFDIR,
                        rest.len > 0 ? S_IRUSR | S_IXUSR : S_IRWXU) < 0)
            return -1;
        snprintf(step, sizeof step, "%.*s", SPAN_ARG(part));
        name = step;
        place->name = part.ptr;
        place->seen = place->seen != NULL ? node_child(place->seen, part) : NULL;
    }
    return place->folder.fd < 0 ? -1 : 0;
}

/* The change time is no guide here: removing one hard link alters it for the others. */
static int check_unchanged(const struct place *place, const struct item *now, struct error *err) {
    struct stat status;
    if (fstatat(place->folder.fd, place->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot look at it");
    struct stamp stamp = stamp_of(&status);
    const struct stamp *seen = place->seen != NULL ? &place->seen->stamp : NULL;
    if (now->kind != ITEM_ABSENT && seen != NULL && stamp.inode == seen->inode &&
        (!item_has_contents(now) ||
         (stamp.size == seen->size && stamp.modified_ns == seen->modified_ns)))
        return 0;
    return error_set(err, "it has just been changed");
}

/* A file that cannot have its owner back must not lend ours. */
static int set_owner_and_mode(int fd, const struct item *want) {
    mode_t mode = want->mode;
    if (fchown(fd, want->uid, want->gid) < 0 && want->kind == ITEM_FILE)
        mode &= ~(mode_t)(S_ISUID | S_ISGID);
    return fchmod(fd, mode);
}

static void remove_draft(int folder, const char *draft) {
    int cause = errno;
    if (unlinkat(folder, draft, 0) < 0 && errno != ENOENT)
        (void)unlinkat(folder, draft, AT_REMOVEDIR);
    errno = cause;
}

static int make_draft(int folder, const char *draft, const struct item *want,
                      const struct buf *contents) {
    remove_draft(folder, draft);
    if (want->kind == ITEM_LINK) {
        if (symlinkat(buf_str(contents), folder, draft) < 0)
            return -1;
        return fchownat(folder, draft, want->uid, want->gid, AT_SYMLINK_NOFOLLOW) < 0 &&
                       errno == ENOENT
                   ? -1
                   : 0;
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

static int move_aside(const struct restore *restore, const struct place *place, const char *path) {
    char name[NAME_MAX + 1];
    struct stat status;
    struct span stem = utf8_head(span_of(place->name), ASIDE_STEM_MAX_BYTES);
    unsigned tries = 0;
    do
        snprintf(name, sizeof name, "%.*s%s%.0u", SPAN_ARG(stem), restore->aside, tries++);
    while (fstatat(place->folder.fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           tries < TREE_MAX_ITEMS);
    if (renameat(place->folder.fd, place->name, place->folder.fd, name) < 0)
        return -1;
    AUTO_BUF struct buf note = {0};
    item_put_path(&note, "", path);
    buf_add_str(&note, " held what no checkpoint can bring back, so that is kept beside it as ");
    item_put_path(&note, "", name);
    strv_add(restore->notes, buf_str(&note));
    return 0;
}

/* Takes away what is there, unless a rename will. */
static int make_way(const struct restore *restore, const struct place *place,
                    const struct action *action) {
    const struct item *now = &action->now;
    bool is_folder = now->kind == ITEM_FOLDER;
    if (now->kind == ITEM_ABSENT || (item_has_contents(now) && item_has_contents(&action->want)))
        return 0;
    if (item_is_left_out(now) && now->kind != ITEM_SPECIAL)
        return move_aside(restore, place, action->path);
    if (unlinkat(place->folder.fd, place->name, is_folder ? AT_REMOVEDIR : 0) == 0 ||
        errno == ENOENT)
        return 0;
    bool is_full = errno == ENOTEMPTY || errno == EEXIST;
    return is_full && action->want.kind != ITEM_ABSENT ? move_aside(restore, place, action->path)
                                                       : -1;
}

static int replace(const struct restore *restore, const struct place *place,
                   const struct action *action, struct error *err) {
    AUTO_BUF struct buf contents = {0};
    const struct item *want = &action->want;
    int folder = place->folder.fd;
    if (item_has_contents(want) &&
        vault_get(restore->scanner->vault, &want->id, &contents, err) < 0)
        return -1;
    int result = make_draft(folder, restore->draft, want, &contents) < 0
                     ? error_errno(err, "cannot write it")
                     : check_unchanged(place, &action->now, err);
    if (result == 0 && (make_way(restore, place, action) < 0 ||
                        renameat(folder, restore->draft, folder, place->name) < 0))
        result = error_errno(err, "cannot replace it");
    if (result < 0)
        remove_draft(folder, restore->draft);
    return result;
}

static int set_folder_mode(const struct place *place, mode_t mode, struct error *err) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    if (handle_open(&handle, place->folder.fd, place->name, S_IFDIR, S_IRUSR) < 0 ||
        fchmod(handle.fd, mode) < 0)
        return error_errno(err, "cannot set its mode");
    handle.mode_to_restore = -1;
    return 0;
}

static int act(const struct restore *restore, const struct action *action, struct error *err) {
    AUTO(close_place) struct place place = {.folder = HANDLE_NONE};
    if (open_place(restore->scanner, action->path, &place) < 0)
        return error_errno(err, "cannot open its folder");
    if (action->now.kind == ITEM_FOLDER && action->want.kind == ITEM_FOLDER)
        return set_folder_mode(&place, action->want.mode, err);
    if (action->want.kind != ITEM_ABSENT)
        return replace(restore, &place, action, err);
    if (check_unchanged(&place, &action->now, err) < 0)
        return -1;
    return make_way(restore, &place, action) < 0 ? error_errno(err, "cannot remove it") : 0;
}

/* Removals go first and from the inside out; then the rest, from the outside in. */
int restore_all(const struct restore *restore, const struct reversal *reversal, struct error *err) {
    for (size_t i = 0; i < 2 * reversal->len; i++) {
        bool removing = i < reversal->len;
        const struct action *action =
            &reversal->actions[removing ? reversal->len - 1 - i : i - reversal->len];
        if (removing != (action->want.kind == ITEM_ABSENT) ||
            item_same(&action->now, &action->want) || act(restore, action, err) == 0)
            continue;
        AUTO_BUF struct buf path = {0};
        item_put_path(&path, "", action->path);
        return error_wrap(err, "stopped at %.300s", buf_str(&path));
    }
    return 0;
}
