#include "mounts/fingerprint.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/strv.h"
#include "os/platform.h"

struct fingerprint_walk {
    struct sha256 hash;
    size_t top_len;
    bool is_git;
    bool distrusts_cache;
    size_t bytes_left;
    struct strv queue; /* every path that has been met, level by level */
};

static void add_field(struct fingerprint_walk *walk, struct span bytes) {
    uint64_t len = bytes.len;
    sha256_add(&walk->hash, (struct span){(const char *)&len, sizeof len});
    sha256_add(&walk->hash, bytes);
}

static bool read_file(struct fingerprint_walk *walk, const char *path, struct buf *bytes) {
    struct stat status;
    AUTO_FD int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && walk->distrusts_cache)
        platform_drop_cache(fd);
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size > walk->bytes_left)
        return false;
    bool is_whole = fd_read_all(fd, walk->bytes_left, bytes) == 0;
    walk->bytes_left -= min_size(bytes->len, walk->bytes_left);
    return is_whole;
}

static void add_entry(struct fingerprint_walk *walk, const char *path, const struct stat *status) {
    AUTO_BUF struct buf bytes = {.secret = true};
    char link[PATH_MAX];
    ssize_t link_len = S_ISLNK(status->st_mode) ? readlink(path, link, sizeof link) : -1;
    add_field(walk, span_of(path + walk->top_len));
    if (link_len >= 0) {
        add_field(walk, span_of("link"));
        add_field(walk, (struct span){link, (size_t)link_len});
    } else if (S_ISREG(status->st_mode) && read_file(walk, path, &bytes)) {
        add_field(walk, span_of((status->st_mode & S_IXUSR) != 0 ? "program" : "file"));
        add_field(walk, buf_view(&bytes));
    } else {
        int64_t metadata[] = {status->st_size, status->st_mtime, platform_change_time(status)};
        add_field(walk, span_of("unread"));
        add_field(walk, (struct span){(const char *)metadata, sizeof metadata});
    }
}

static bool is_one_of(const char *name, const char *const *names) {
    for (; *names != NULL; names++)
        if (strcasecmp(name, *names) == 0)
            return true;
    return false;
}

/* Whether an entry of .git is a setting or a hook. All else there changes with each commit, and git
 * runs none of it. */
static bool matters_to_git(const char *rest, bool is_folder) {
    static const char *const settings[] = {"config", "config.worktree", "commondir", "hooks", NULL};
    static const char *const history[] = {"objects", "refs", "logs", "lfs", "rr-cache", NULL};
    const char *name = strrchr(rest, '/') + 1;
    if (strcasestr(rest, "/hooks/") != NULL)
        return true;
    return is_folder ? !is_one_of(name, history) : is_one_of(name, settings);
}

/* Queues the names sorted, since a copy of a folder may list the same names in another order. */
static void queue_entries(struct fingerprint_walk *walk, const char *folder) {
    AUTO_STRV struct strv paths = {0};
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        add_field(walk, span_of(folder + walk->top_len));
        return;
    }
    for (const struct dirent *entry; walk->queue.len + paths.len < FINGERPRINT_MAX_ENTRIES &&
                                     (entry = readdir(listing)) != NULL;)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strv_addf(&paths, "%s/%s", folder, entry->d_name);
    closedir(listing);
    strv_sort(&paths);
    strv_add_all(&walk->queue, &paths);
}

static void visit(struct fingerprint_walk *walk, const char *path) {
    const char *rest = path + walk->top_len;
    struct stat status;
    if (lstat(path, &status) < 0)
        return;
    bool is_folder = S_ISDIR(status.st_mode);
    if (walk->is_git && rest[0] != '\0' && !matters_to_git(rest, is_folder))
        return;
    if (is_folder)
        queue_entries(walk, path);
    else
        add_entry(walk, path, &status);
}

struct digest fingerprint_of(const char *path, bool distrusts_cache) {
    struct fingerprint_walk walk = {.hash = sha256_begin(),
                                    .top_len = strlen(path),
                                    .is_git = strcasecmp(strrchr(path, '/'), "/.git") == 0,
                                    .distrusts_cache = distrusts_cache,
                                    .bytes_left = FINGERPRINT_MAX_BYTES};
    strv_add(&walk.queue, path);
    for (size_t i = 0; i < walk.queue.len; i++)
        visit(&walk, walk.queue.items[i]);
    strv_free(&walk.queue);
    return sha256_end(&walk.hash);
}
