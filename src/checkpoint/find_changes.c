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

static int fail(struct change_search *survey) {
    return error_errno(survey->err, "cannot read '%.300s'",
                       survey->path.len > 0 ? buf_str(&survey->path) : ".");
}

static int too_many(struct change_search *survey) {
    return error_set(survey->err,
                     "the workspace has over %d files and folders (passed at '%.300s'); remove "
                     "some, or leave some out with --checkpoint-exclude",
                     TREE_MAX_ITEMS, buf_str(&survey->path));
}

static int read_names(struct change_search *survey, int fd, struct strv *names) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    DIR *folder = copy >= 0 ? fdopendir(copy) : NULL;
    if (folder == NULL) {
        fd_close(&copy);
        return fail(survey);
    }
    int result = 0;
    while (result == 0) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (entry == NULL) {
            result = errno == 0 || errno == ENOENT ? 0 : fail(survey);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strv_add(names, entry->d_name);
        if (survey->items + names->len > TREE_MAX_ITEMS)
            result = too_many(survey);
    }
    closedir(folder);
    strv_sort(names);
    return result < 0 ? -1 : strv_check(names, survey->err);
}

/* Keeps what is known of the children that are still there. */
static int list_again(struct change_search *survey, struct node *folder, int fd) {
    AUTO_STRV struct strv names = {0};
    if (read_names(survey, fd, &names) < 0)
        return -1;
    struct node *children = calloc(names.len + 1, sizeof *children);
    if (children == NULL)
        return error_no_memory(survey->err);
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

static enum item_kind classify(const struct change_search *survey, const char *name,
                               const struct stat *status) {
    bool is_folder = S_ISDIR(status->st_mode);
    if (survey->depth == 1 && strcasecmp(name, ".git") == 0)
        return ITEM_GIT;
    if (survey->depth > 0 &&
        coverage_excludes(survey->coverage, buf_str(&survey->path), name, is_folder))
        return ITEM_EXCLUDED;
    if (is_folder)
        return survey->depth < TREE_MAX_DEPTH && survey->path.len < TREE_PATH_MAX_BYTES
                   ? ITEM_FOLDER
                   : ITEM_DEEP;
    if (S_ISLNK(status->st_mode))
        return ITEM_LINK;
    if (!S_ISREG(status->st_mode))
        return ITEM_SPECIAL;
    return (uint64_t)status->st_size > coverage_max_file(survey->coverage) ? ITEM_LARGE : ITEM_FILE;
}

static void note_change(const struct change_search *survey, struct node *node, enum item_kind kind,
                        const struct stat *status) {
    if (kind != node->item.kind)
        node_clear(node);
    node->stamp = stamp_of(status);
    uint64_t tick_ns = node->stamp.changed_ns % SECOND_NS == 0 ? COARSE_TICK_MAX_NS : TICK_MAX_NS;
    node->is_settled = node->stamp.changed_ns + tick_ns < survey->began_ns;
    node->is_stale = true;
    node->item = (struct item){.kind = (uint8_t)kind,
                               .mode = kind == ITEM_LINK ? 0 : status->st_mode & 07777,
                               .uid = status->st_uid,
                               .gid = status->st_gid};
    if (item_is_left_out(&node->item))
        node_leave_out(node, kind, S_ISDIR(status->st_mode));
}

static int lose_sight(struct change_search *survey, struct node *node) {
    if (!handle_is_out_of_reach(errno) || survey->depth == 0)
        return fail(survey);
    if (errno == ENOENT)
        node_clear(node);
    else
        node_leave_out(node, ITEM_UNREADABLE, true);
    return 0;
}

static int visit(struct change_search *survey, struct node *node, int parent);

static int visit_folder(struct change_search *survey, struct node *folder, int parent,
                        bool changed) {
    AUTO_HANDLE struct handle handle = HANDLE_NONE;
    bool is_settled = folder->is_settled;
    folder->is_settled = false; /* until it has been listed */
    if (handle_open(&handle, parent, folder->name, S_IFDIR, S_IRUSR | S_IXUSR) < 0)
        return lose_sight(survey, folder);
    if (changed && list_again(survey, folder, handle.fd) < 0)
        return -1;
    folder->is_settled = is_settled;
    if (survey->depth++ > 0)
        buf_add_char(&survey->path, '/');
    size_t path_len = survey->path.len;
    for (size_t i = 0; i < folder->count; i++) {
        struct node *child = &folder->children[i];
        buf_truncate(&survey->path, path_len);
        buf_add_str(&survey->path, child->name);
        if (buf_check(&survey->path, survey->err) < 0 || visit(survey, child, handle.fd) < 0)
            return -1;
        folder->is_stale |= child->is_stale;
    }
    survey->depth--;
    return 0;
}

static void count_item(struct change_search *survey, const struct node *node) {
    survey->items++;
    if (node->item.kind == ITEM_FILE)
        survey->bytes += node->stamp.size;
}

static void count_all(struct change_search *survey, const struct node *node) {
    count_item(survey, node);
    for (size_t i = 0; i < node->count; i++)
        count_all(survey, &node->children[i]);
}

static int check_limits(struct change_search *survey) {
    uint64_t max_bytes = coverage_max_total(survey->coverage);
    if (survey->bytes > max_bytes)
        return error_set(survey->err,
                         "the workspace's files come to over %llu KiB (passed at '%.300s'); raise "
                         "--checkpoint-max-total, or leave some out with --checkpoint-exclude",
                         (unsigned long long)(max_bytes / KIB), buf_str(&survey->path));
    return survey->items > TREE_MAX_ITEMS ? too_many(survey) : 0;
}

static int visit(struct change_search *survey, struct node *node, int parent) {
    struct stat status;
    if (node->is_confirmed) {
        count_all(survey, node);
        return check_limits(survey);
    }
    if (fstatat(parent, node->name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        survey->items++;
        return lose_sight(survey, node);
    }
    struct stamp stamp = stamp_of(&status);
    enum item_kind kind = classify(survey, node->name, &status);
    bool changed =
        !node->is_settled || kind != node->item.kind || stamp_compare(&stamp, &node->stamp) != 0;
    if (changed)
        note_change(survey, node, kind, &status);
    count_item(survey, node);
    if (check_limits(survey) < 0)
        return -1;
    return kind == ITEM_FOLDER ? visit_folder(survey, node, parent, changed) : 0;
}

int find_changes(struct node *root, int parent, const struct coverage *coverage,
                 struct error *err) {
    struct change_search survey = {.coverage = coverage, .began_ns = stamp_now_ns(), .err = err};
    confirm_unchanged(root, parent);
    int result = visit(&survey, root, parent);
    buf_free(&survey.path);
    if (result == 0 && root->item.kind != ITEM_FOLDER)
        return error_set(err, "the workspace is no longer a folder");
    return result;
}
