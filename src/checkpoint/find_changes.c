#include "checkpoint/find_changes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "checkpoint/confirm.h"
#include "checkpoint/handle.h"

#define SECOND_NS ((uint64_t)1000000000)
/* Two changes within one tick of a file system's clock get the same stamp. */
#define TICK_MAX_NS (SECOND_NS / 20)
#define COARSE_TICK_MAX_NS (3 * SECOND_NS) /* where times are in whole seconds */

struct change_search {
    const struct coverage *coverage;
    uint64_t began_ns;
    uint64_t bytes;
    size_t items;
    size_t depth;
    struct buf path;
    struct error *err;
};

static int fail(struct change_search *search) {
    return error_errno(search->err, "cannot read '%.300s'",
                       search->path.len > 0 ? buf_str(&search->path) : ".");
}

static int too_many(struct change_search *search) {
    return error_set(search->err,
                     "the workspace has over %d files and folders (passed at '%.300s'); remove "
                     "some, or leave some out with --checkpoint-exclude",
                     TREE_MAX_ITEMS, buf_str(&search->path));
}

static int read_names(struct change_search *search, int fd, struct strv *names) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    DIR *folder = copy >= 0 ? fdopendir(copy) : NULL;
    if (folder == NULL) {
        fd_close(&copy);
        return fail(search);
    }
    int result = 0;
    while (result == 0) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (entry == NULL) {
            result = errno == 0 || errno == ENOENT ? 0 : fail(search);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strv_add(names, entry->d_name);
        if (search->items + names->len > TREE_MAX_ITEMS)
            result = too_many(search);
    }
    closedir(folder);
    strv_sort(names);
    return result;
}

/* Keeps what is known of the children that are still there. */
static int list_again(struct change_search *search, struct node *folder, int fd) {
    AUTO_STRV struct strv names = {0};
    if (read_names(search, fd, &names) < 0)
        return -1;
    struct node *children = memory_alloc(names.len, sizeof *children);
    size_t count = 0;
    for (size_t i = 0; i < names.len; i++) {
        /* A name can be listed twice if the folder changes meanwhile. */
        if (count > 0 && strcmp(children[count - 1].name, names.items[i]) == 0)
            continue;
        struct node *old = node_child(folder, span_of(names.items[i]));
        if (old != NULL) {
            children[count] = *old;
            *old = (struct node){.name = old->name};
        }
        children[count++].name = names.items[i];
        names.items[i] = NULL;
    }
    struct node gone = *folder;
    node_clear(&gone);
    folder->children = children;
    folder->count = count;
    return 0;
}

static enum item_kind classify(const struct change_search *search, const char *name,
                               const struct stat *status) {
    bool is_folder = S_ISDIR(status->st_mode);
    if (search->depth == 1 && strcasecmp(name, ".git") == 0)
        return ITEM_GIT;
    if (search->depth > 0 &&
        coverage_excludes(search->coverage, buf_str(&search->path), name, is_folder))
        return ITEM_EXCLUDED;
    if (is_folder)
        return search->depth < TREE_MAX_DEPTH && search->path.len < TREE_PATH_MAX_BYTES
                   ? ITEM_FOLDER
                   : ITEM_DEEP;
    if (S_ISLNK(status->st_mode))
        return ITEM_LINK;
    if (!S_ISREG(status->st_mode))
        return ITEM_SPECIAL;
    return (uint64_t)status->st_size > coverage_max_file(search->coverage) ? ITEM_LARGE : ITEM_FILE;
}

static void note_change(const struct change_search *search, struct node *node, enum item_kind kind,
                        const struct stat *status) {
    if (kind != node->item.kind)
        node_clear(node);
    node->stamp = stamp_of(status);
    uint64_t tick_ns = node->stamp.changed_ns % SECOND_NS == 0 ? COARSE_TICK_MAX_NS : TICK_MAX_NS;
    node->is_settled = node->stamp.changed_ns + tick_ns < search->began_ns;
    node->is_stale = true;
    node->item = (struct item){.kind = (uint8_t)kind,
                               .mode = kind == ITEM_LINK ? 0 : status->st_mode & 07777,
                               .uid = status->st_uid,
                               .gid = status->st_gid};
    if (item_is_left_out(&node->item))
        node_leave_out(node, kind, S_ISDIR(status->st_mode));
}

static int note_unreadable(struct change_search *search, struct node *node) {
    if (!handle_is_out_of_reach(errno) || search->depth == 0)
        return fail(search);
    if (errno == ENOENT)
        node_clear(node);
    else
        node_leave_out(node, ITEM_UNREADABLE, true);
    return 0;
}

static int visit(struct change_search *search, struct node *node, int parent);

static int visit_folder(struct change_search *search, struct node *folder, int parent,
                        bool changed) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    bool is_settled = folder->is_settled;
    folder->is_settled = false; /* until it has been listed */
    if (handle_open(&handle, parent, folder->name, S_IFDIR, S_IRUSR | S_IXUSR) < 0)
        return note_unreadable(search, folder);
    if (changed && list_again(search, folder, handle.fd) < 0)
        return -1;
    folder->is_settled = is_settled;
    if (search->depth++ > 0)
        buf_add_char(&search->path, '/');
    size_t path_len = search->path.len;
    for (size_t i = 0; i < folder->count; i++) {
        struct node *child = &folder->children[i];
        buf_truncate(&search->path, path_len);
        buf_add_str(&search->path, child->name);
        if (visit(search, child, handle.fd) < 0)
            return -1;
        folder->is_stale |= child->is_stale;
    }
    search->depth--;
    return 0;
}

static void count_item(struct change_search *search, const struct node *node) {
    search->items++;
    if (node->item.kind == ITEM_FILE)
        search->bytes += node->stamp.size;
}

static void count_all(struct change_search *search, const struct node *node) {
    count_item(search, node);
    for (size_t i = 0; i < node->count; i++)
        count_all(search, &node->children[i]);
}

static int check_limits(struct change_search *search) {
    uint64_t max_bytes = coverage_max_total(search->coverage);
    if (search->bytes > max_bytes)
        return error_set(search->err,
                         "the workspace's files come to over %llu KiB (passed at '%.300s'); raise "
                         "--checkpoint-max-total, or leave some out with --checkpoint-exclude",
                         (unsigned long long)(max_bytes / KIB), buf_str(&search->path));
    return search->items > TREE_MAX_ITEMS ? too_many(search) : 0;
}

static int visit(struct change_search *search, struct node *node, int parent) {
    struct stat status;
    if (node->is_confirmed) {
        count_all(search, node);
        return check_limits(search);
    }
    if (fstatat(parent, node->name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        search->items++;
        return note_unreadable(search, node);
    }
    struct stamp stamp = stamp_of(&status);
    enum item_kind kind = classify(search, node->name, &status);
    bool changed =
        !node->is_settled || kind != node->item.kind || stamp_compare(&stamp, &node->stamp) != 0;
    if (changed)
        note_change(search, node, kind, &status);
    count_item(search, node);
    if (check_limits(search) < 0)
        return -1;
    return kind == ITEM_FOLDER ? visit_folder(search, node, parent, changed) : 0;
}

int find_changes(struct node *root, int parent, const struct coverage *coverage,
                 struct error *err) {
    struct change_search search = {.coverage = coverage, .began_ns = stamp_now_ns(), .err = err};
    confirm_unchanged(root, parent);
    int result = visit(&search, root, parent);
    buf_free(&search.path);
    if (result == 0 && root->item.kind != ITEM_FOLDER)
        return error_set(err, "the workspace is no longer a folder");
    return result;
}
