/* The second half of a checkpoint: reads and stores what the survey found stale. */
#include "checkpoint/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "checkpoint/dirlist.h"
#include "checkpoint/handle.h"
#include "checkpoint/known.h"
#include "checkpoint/survey.h"

struct capture {
    struct scanner *scanner;
    struct known known;
    struct buf contents;
    uint64_t bytes; /* files may have grown since the survey counted them */
    struct error *err;
};

/* The next survey looks at it afresh, since its kind will not match. */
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
    if (handle_open(&handle, parent, name, S_IFREG, S_IRUSR) < 0 ||
        fd_read_all(handle.fd, (size_t)max_bytes, out) < 0)
        return -1;
    return fstat(handle.fd, status);
}

static int capture_contents(struct capture *capture, struct node *node, int parent) {
    struct scanner *scanner = capture->scanner;
    struct buf *contents = &capture->contents;
    if (known_find(&capture->known, &node->stamp, &node->item.id))
        return 0;
    struct stat status;
    buf_clear(contents);
    if ((node->item.kind == ITEM_LINK
             ? read_link(parent, node->name, contents, &status)
             : read_file(parent, node->name, coverage_max_file(scanner->coverage), contents,
                         &status)) < 0)
        return give_up_on(capture, node);
    /* It may have been written since the survey, or be another file under a swapped folder. */
    struct stamp read = stamp_of(&status);
    node->is_settled &= stamp_compare(&read, &node->stamp) == 0;
    if (node->item.kind == ITEM_FILE &&
        (capture->bytes += contents->len) > coverage_max_total(scanner->coverage))
        return error_set(capture->err, "the workspace grew past --checkpoint-max-total while it "
                                       "was being read");
    scanner->unsaved_files++;
    if (buf_check(contents, capture->err) < 0)
        return -1;
    return vault_put(scanner->vault, buf_view(contents), &node->item.id, capture->err);
}

static int capture_node(struct capture *capture, struct node *node, int parent);

static int capture_folder(struct capture *capture, struct node *folder, int parent) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    AUTO_DIRLIST struct dirlist listing = {0};
    if (handle_open(&handle, parent, folder->name, S_IFDIR, S_IRUSR | S_IXUSR) < 0)
        return give_up_on(capture, folder);
    for (size_t i = 0; i < folder->count; i++) {
        struct node *child = &folder->children[i];
        if ((child->is_stale && capture_node(capture, child, handle.fd) < 0) ||
            (child->item.kind != ITEM_ABSENT &&
             dirlist_add(&listing, child->name, &child->item, capture->err) < 0))
            return -1;
    }
    return dirlist_store(capture->scanner->vault, &listing, &folder->item, capture->err);
}

static int capture_node(struct capture *capture, struct node *node, int parent) {
    if ((node->item.kind == ITEM_FOLDER && capture_folder(capture, node, parent) < 0) ||
        (item_has_contents(&node->item) && capture_contents(capture, node, parent) < 0))
        return -1;
    node->is_stale = false;
    return 0;
}

static int capture_all(struct scanner *scanner, int parent, bool is_first, struct error *err) {
    struct capture capture = {.scanner = scanner, .err = err};
    if (is_first)
        known_load(&capture.known, scanner->vault, scanner->workspace);
    int result = capture_node(&capture, &scanner->root, parent);
    known_free(&capture.known);
    buf_free(&capture.contents);
    return result;
}

int scanner_take(struct scanner *scanner, struct item *tree, struct error *err) {
    struct node *root = &scanner->root;
    const char *name = NULL;
    AUTO_FD int parent = handle_open_parent(scanner->workspace, &name);
    if (parent < 0)
        return error_errno(err, "cannot reach the workspace %s", scanner->workspace);
    if (root->name == NULL && (root->name = strdup(name)) == NULL)
        return error_no_memory(err);
    if (scanner->generation != scanner->vault->generation)
        node_clear(root);
    scanner->generation = scanner->vault->generation;

    bool is_first = scanner->inode == 0;
    if (survey_workspace(root, parent, scanner->coverage, err) < 0)
        return error_wrap(err, "%s", scanner->workspace);
    if (!is_first && scanner->inode != root->stamp.inode)
        return error_set(err, "%s is not the folder that the box was given; restart the box",
                         scanner->workspace);
    scanner->inode = root->stamp.inode;
    if (root->is_stale && capture_all(scanner, parent, is_first, err) < 0)
        return -1;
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
    if (scanner->unsaved_files > 0 && scanner->generation == scanner->vault->generation)
        known_save(&scanner->root, scanner->vault, scanner->workspace);
    scanner->unsaved_files = 0;
}

void scanner_free(struct scanner *scanner) {
    node_clear(&scanner->root);
    free(scanner->root.name);
    scanner->root.name = NULL;
}
