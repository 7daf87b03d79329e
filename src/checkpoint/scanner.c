/* The second half of a checkpoint: reads and stores what find_changes found stale. */
#include "checkpoint/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "checkpoint/database_files.h"
#include "checkpoint/dirlist.h"
#include "checkpoint/find_changes.h"
#include "checkpoint/handle.h"
#include "checkpoint/stat_cache.h"

#define ATTEMPTS_MAX 3 /* at finding every database at rest */

struct capture {
    struct scanner *scanner;
    struct stat_cache stat_cache;
    struct buf contents;
    uint64_t bytes; /* files may have grown since find_changes counted them */
    bool is_last_attempt;
    bool must_repeat;
    struct error *err;
};

/* For a node that could not be read, as errno says. The next checkpoint looks at it afresh, since
 * its kind will not match. */
static int give_up_on(struct capture *capture, struct node *node) {
    if (errno == ENOENT)
        node_clear(node);
    else if (errno == EFBIG)
        node_leave_out(node, ITEM_LARGE, false);
    else if (handle_is_out_of_reach(errno))
        node_leave_out(node, ITEM_UNREADABLE, node->item.kind == ITEM_FOLDER);
    else
        return error_errno(capture->err, "cannot read '%s'", node->name);
    return 0;
}

static int read_link(int parent, const char *name, struct buf *out, struct stat *status) {
    char target[PATH_MAX + 1];
    ssize_t len = readlinkat(parent, name, target, sizeof target);
    if (len < 0)
        return -1;
    if ((size_t)len == sizeof target) {
        errno = EFBIG;
        return -1;
    }
    buf_add(out, target, (size_t)len);
    return fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW);
}

static int read_file(int parent, const char *name, uint64_t max_bytes, struct buf *out,
                     struct stat *status) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    if (handle_open(&handle, parent, name, S_IFREG, S_IRUSR) < 0)
        return -1;
    if (fd_read_all(handle.fd, (size_t)max_bytes, out) < 0)
        return -1;
    return fstat(handle.fd, status);
}

static int store_contents(struct capture *capture, struct node *node) {
    struct scanner *scanner = capture->scanner;
    int result = (scanner->skips_what_does_not_fit ? store_put_if_room : store_put)(
        scanner->store, buf_view(&capture->contents), &node->item.id, capture->err);
    if (result == OBJECT_NO_ROOM) {
        node_leave_out(node, ITEM_NO_ROOM, false);
        return 0;
    }
    node->stored_as = store_fingerprint(scanner->store, &node->item.id);
    return result;
}

static int capture_contents(struct capture *capture, struct node *node, int parent) {
    struct scanner *scanner = capture->scanner;
    struct buf *contents = &capture->contents;
    if (stat_cache_find(&capture->stat_cache, scanner->store, node))
        return 0;
    struct stat status;
    buf_clear(contents);
    uint64_t max_bytes = coverage_max_file(scanner->coverage);
    int result = node->item.kind == ITEM_LINK
                     ? read_link(parent, node->name, contents, &status)
                     : read_file(parent, node->name, max_bytes, contents, &status);
    if (result < 0)
        return give_up_on(capture, node);
    /* It may have been written since it was found, or be another file under a swapped folder. */
    struct stamp read = stamp_of(&status);
    node->is_settled &= stamp_compare(&read, &node->stamp) == 0;
    if (node->item.kind == ITEM_FILE &&
        (capture->bytes += contents->len) > coverage_max_total(scanner->coverage))
        return error_set(capture->err, "the workspace grew past --checkpoint-max-total while it "
                                       "was being read");
    scanner->unsaved_files++;
    if (buf_check(contents, capture->err) < 0)
        return -1;
    node->is_database |= database_is_main_file(buf_view(contents));
    return store_contents(capture, node);
}

/* `node` is what was captured under this name, or NULL. A stamp that is not settled may hide a
 * write, so the file is then read again. */
static bool is_still_as_captured(struct capture *capture, const struct node *node, int folder,
                                 const char *name) {
    struct stat status;
    bool is_there = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (node == NULL || node->item.kind == ITEM_ABSENT)
        return !is_there;
    if (node->item.kind != ITEM_FILE)
        return true;
    if (!is_there)
        return false;
    struct stamp stamp = stamp_of(&status);
    if (node->is_settled)
        return stamp_compare(&stamp, &node->stamp) == 0;
    struct object_id id;
    uint64_t max_bytes = coverage_max_file(capture->scanner->coverage);
    buf_clear(&capture->contents);
    return read_file(folder, name, max_bytes, &capture->contents, &status) == 0 &&
           object_id_of(buf_view(&capture->contents), &id, capture->err) == 0 &&
           object_id_compare(&id, &node->item.id) == 0;
}

/* The parts were read one after another. If none has changed since, they were all like that at one
 * moment, and SQLite can recover from such a state as from a crash. */
static void check_database(struct capture *capture, struct node *folder, int fd,
                           struct node *main_file) {
    for (size_t part = 0; part < DATABASE_DATA_PARTS; part++) {
        struct part_name name = database_part_name(main_file->name, part);
        struct node *node = node_child(folder, span_of(name.text));
        if (is_still_as_captured(capture, node, fd, name.text))
            continue;
        folder->is_settled = main_file->is_settled = false;
        if (node != NULL)
            node->is_settled = false;
        if (capture->is_last_attempt)
            node_leave_out(main_file, ITEM_BUSY, false);
        else
            capture->must_repeat = true;
        return;
    }
}

static void check_databases(struct capture *capture, struct node *folder, int fd) {
    /* Backwards, as a main file's name comes before those of its other parts. */
    for (size_t i = folder->count; i-- > 0;) {
        struct node *child = &folder->children[i];
        struct span stem = database_stem(child->name);
        struct node *main_file = child->name[stem.len] != '\0' ? node_child(folder, stem) : NULL;
        if (main_file != NULL)
            main_file->is_database = true;
        if (child->is_database && child->item.kind == ITEM_FILE)
            check_database(capture, folder, fd, child);
    }
}

static int capture_node(struct capture *capture, struct node *node, int parent);

static int capture_folder(struct capture *capture, struct node *folder, int parent) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    AUTO_DIRLIST struct dirlist listing = {0};
    if (handle_open(&handle, parent, folder->name, S_IFDIR, S_IRUSR | S_IXUSR) < 0)
        return give_up_on(capture, folder);
    for (size_t i = 0; i < folder->count; i++) {
        struct node *child = &folder->children[i];
        if (child->is_stale && capture_node(capture, child, handle.fd) < 0)
            return -1;
    }
    check_databases(capture, folder, handle.fd);
    for (size_t i = 0; i < folder->count; i++) {
        const struct node *child = &folder->children[i];
        if (child->item.kind != ITEM_ABSENT)
            dirlist_add(&listing, child->name, &child->item);
    }
    return dirlist_store(capture->scanner->store, &listing, &folder->item, capture->err);
}

static int capture_node(struct capture *capture, struct node *node, int parent) {
    if (node->item.kind == ITEM_FOLDER && capture_folder(capture, node, parent) < 0)
        return -1;
    if (item_has_contents(&node->item) && capture_contents(capture, node, parent) < 0)
        return -1;
    node->is_stale = false;
    return 0;
}

static int find_and_capture(struct capture *capture, int parent) {
    struct scanner *scanner = capture->scanner;
    struct node *root = &scanner->root;
    bool is_first = scanner->inode == 0;
    if (find_changes(root, parent, scanner->coverage, capture->err) < 0)
        return error_wrap(capture->err, "%s", scanner->workspace);
    if (!is_first && scanner->inode != root->stamp.inode)
        return error_set(capture->err,
                         "%s is not the folder that the box was given; restart the box",
                         scanner->workspace);
    scanner->inode = root->stamp.inode;
    if (is_first)
        stat_cache_load(&capture->stat_cache, scanner->store, scanner->workspace);
    int result = root->is_stale ? capture_node(capture, root, parent) : 0;
    stat_cache_free(&capture->stat_cache);
    buf_free(&capture->contents);
    return result;
}

int scanner_take(struct scanner *scanner, struct item *tree, struct error *err) {
    struct node *root = &scanner->root;
    const char *name = NULL;
    AUTO_FD int parent = handle_open_parent(scanner->workspace, &name);
    if (parent < 0)
        return error_errno(err, "cannot reach the workspace %s", scanner->workspace);
    if (root->name == NULL)
        root->name = text_copy(span_of(name));
    if (scanner->generation != scanner->store->generation)
        node_clear(root);
    scanner->generation = scanner->store->generation;

    for (int attempt = 1; attempt <= ATTEMPTS_MAX; attempt++) {
        struct capture capture = {scanner, .is_last_attempt = attempt == ATTEMPTS_MAX, .err = err};
        if (find_and_capture(&capture, parent) < 0)
            return -1;
        if (!capture.must_repeat)
            break;
    }
    if (root->item.kind != ITEM_FOLDER)
        return error_set(err, "the workspace %s is no longer a folder", scanner->workspace);
    *tree = root->item;
    return 0;
}

static void distrust(struct node *node, uint64_t since_ns) {
    node->is_settled &= node->stamp.changed_ns < since_ns;
    for (size_t i = 0; i < node->count; i++)
        distrust(&node->children[i], since_ns);
}

void scanner_distrust(struct scanner *scanner, uint64_t since_ns) {
    distrust(&scanner->root, since_ns);
}

void scanner_remember(struct scanner *scanner) {
    if (scanner->unsaved_files > 0 && scanner->generation == scanner->store->generation)
        stat_cache_save(&scanner->root, scanner->store, scanner->workspace);
    scanner->unsaved_files = 0;
}

void scanner_free(struct scanner *scanner) {
    node_clear(&scanner->root);
    free(scanner->root.name);
    scanner->root.name = NULL;
}
