#include "checkpoint/barriers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "os/path.h"

#define HELD_MAX 128 /* macOS allows 256 descriptors */

#ifdef O_PATH
#define OPEN_TO_HOLD O_PATH
#else
#define OPEN_TO_HOLD (O_RDONLY | O_NONBLOCK | O_NOCTTY)
#endif

struct mounted_file {
    char *path; /* on the host */
    ino_t inode;
    int held; /* keeps the inode's number from being used again; may be -1 */
};

void barriers_free(struct barriers *barriers) {
    strv_free(&barriers->read_only);
    strv_free(&barriers->writable);
}

/* Whether another mount lies over the place at which `mount` would show `rest`. */
static bool is_mounted_over(const struct mounts *mounts, const struct mount *mount,
                            const char *rest) {
    for (size_t i = 0; i < mounts->len; i++) {
        const char *inner = path_below(mounts->items[i].target, mount->target);
        if (inner != NULL && inner[0] != '\0' && rest[0] != '\0' && path_below(rest, inner) != NULL)
            return true;
    }
    return false;
}

static bool can_write(const struct mounts *mounts, const char *path) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        const char *rest = mount->writable ? path_below(path, mount->source) : NULL;
        if (rest != NULL && !is_mounted_over(mounts, mount, rest))
            return true;
    }
    return false;
}

/* The places on the host at which can_write's answer can change: each mount's source, and what it
 * is mounted over. */
static void list_edges(const struct mounts *mounts, struct strv *edges) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *outer = &mounts->items[i];
        strv_add(edges, outer->source);
        for (size_t j = 0; outer->writable && j < mounts->len; j++) {
            const char *rest = path_below(mounts->items[j].target, outer->target);
            if (rest != NULL && rest[0] != '\0')
                strv_addf(edges, "%s%s", outer->source, rest);
        }
    }
    strv_sort(edges);
}

void barriers_from_mounts(struct barriers *barriers, const struct mounts *mounts,
                          const char *workspace) {
    AUTO_STRV struct strv edges = {0};
    list_edges(mounts, &edges);
    for (size_t i = 0; i < edges.len; i++) {
        const char *rest = path_below(edges.items[i], workspace);
        if (rest == NULL || rest[0] == '\0')
            continue;
        bool is_writable = can_write(mounts, edges.items[i]);
        if (is_writable != (barriers_find(barriers, rest + 1) == NULL))
            strv_add(is_writable ? &barriers->writable : &barriers->read_only, rest + 1);
    }
}

/* The longest of `holders` that is `path` or a folder above it, or "". */
static const char *longest_holder(const struct strv *holders, const char *path) {
    const char *longest = "";
    for (size_t i = 0; i < holders->len; i++) {
        const char *holder = holders->items[i];
        if (strlen(holder) > strlen(longest) && path_below(path, holder) != NULL)
            longest = holder;
    }
    return longest;
}

const char *barriers_find(const struct barriers *barriers, const char *path) {
    const char *barrier = longest_holder(&barriers->read_only, path);
    return strlen(barrier) > strlen(longest_holder(&barriers->writable, path)) ? barrier : NULL;
}

/* 0 if nothing is there. */
static ino_t inode_at(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

void barrier_watch_start(struct barrier_watch *watch, struct barriers *barriers,
                         const char *workspace) {
    const struct strv *paths = &barriers->read_only;
    barrier_watch_free(watch);
    watch->has_changed = true;
    watch->watched = memory_alloc(paths->len + 1, sizeof *watch->watched);
    for (size_t i = 0; i < paths->len; i++) {
        char *path = text_format("%s/%s", workspace, paths->items[i]);
        int held = i < HELD_MAX ? open(path, OPEN_TO_HOLD | O_NOFOLLOW | O_CLOEXEC) : -1;
        watch->watched[i] = (struct mounted_file){path, inode_at(path), held};
    }
    watch->barriers = *barriers;
    *barriers = (struct barriers){0};
}

static void stop_watching(struct mounted_file *watched) {
    fd_close(&watched->held);
    free(watched->path);
    watched->path = NULL;
}

/* A box can hide a path by closing a folder above it, and the mount then still holds. */
static bool is_still_mounted(const struct mounted_file *watched) {
    ino_t inode = inode_at(watched->path);
    return inode != 0 ? inode == watched->inode : errno == EACCES;
}

void barrier_watch_update(struct barrier_watch *watch) {
    struct strv *paths = &watch->barriers.read_only;
    for (size_t i = paths->len; i-- > 0;) {
        if (is_still_mounted(&watch->watched[i]))
            continue;
        stop_watching(&watch->watched[i]);
        free(paths->items[i]);
        size_t moved = paths->len-- - i; /* both lists end in NULL */
        memmove(&paths->items[i], &paths->items[i + 1], moved * sizeof *paths->items);
        memmove(&watch->watched[i], &watch->watched[i + 1], moved * sizeof *watch->watched);
        watch->has_changed = true;
    }
}

void barrier_watch_free(struct barrier_watch *watch) {
    for (size_t i = 0; watch->watched != NULL && watch->watched[i].path != NULL; i++)
        stop_watching(&watch->watched[i]);
    free(watch->watched);
    barriers_free(&watch->barriers);
    *watch = (struct barrier_watch){0};
}
