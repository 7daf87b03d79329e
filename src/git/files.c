#include "git/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "mounts/symlinks.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define CREATE_FLAGS (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

static int open_below(int top, const char *path, int flags) {
    const char *name;
    AUTO_FD int parent = symlinks_open_parent(top, path, false, &name);
    return parent < 0 ? -1 : openat(parent, name, flags);
}

int files_open_folder(int top, const char *path) {
    return open_below(top, path, FOLDER_FLAGS);
}

int files_read(int top, const char *path, size_t max_bytes, struct buf *out, struct stat *status) {
    struct stat found;
    AUTO_FD int fd = open_below(top, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &found) < 0)
        return -1;
    if (!S_ISREG(found.st_mode)) {
        errno = S_ISDIR(found.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    if ((uint64_t)found.st_size > max_bytes) {
        errno = EFBIG;
        return -1;
    }
    if (status != NULL)
        *status = found;
    return fd_read_all(fd, max_bytes, out);
}

int files_list(int top, const char *path, size_t max_names, struct strv *names) {
    int fd = files_open_folder(top, path);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (listing == NULL) {
        fd_close(&fd);
        return -1;
    }
    errno = 0;
    for (const struct dirent *entry; names->len <= max_names && (entry = readdir(listing)) != NULL;
         errno = 0)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strv_add(names, entry->d_name);
    int cause = names->len > max_names ? EFBIG : errno;
    closedir(listing);
    errno = cause;
    return cause == 0 ? 0 : -1;
}

static int fill(int fd, struct span contents, const struct stat *like) {
    if (fd_write_all(fd, contents, -1) < 0)
        return -1;
    if (like == NULL)
        return 0;
    if (fchmod(fd, like->st_mode & 0666) < 0)
        return -1;
    return futimens(fd, (struct timespec[]){like->st_mtim, like->st_mtim});
}

int files_write(int top, const char *path, struct span contents, const struct stat *like) {
    const char *name;
    AUTO_FD int parent = symlinks_open_parent(top, path, true, &name);
    if (parent < 0)
        return -1;
    AUTO_FREE char *draft = text_format("%s.mcp-box.lock", name);
    (void)unlinkat(parent, draft, 0); /* a killed run may have left it */
    AUTO_FD int fd = openat(parent, draft, CREATE_FLAGS, 0666);
    if (fd < 0)
        return -1;
    if (fill(fd, contents, like) == 0 && renameat(parent, draft, parent, name) == 0)
        return 0;
    int cause = errno;
    (void)unlinkat(parent, draft, 0);
    errno = cause;
    return -1;
}

int files_remove(int top, const char *path) {
    const char *name;
    AUTO_FD int parent = symlinks_open_parent(top, path, false, &name);
    if (parent >= 0 && unlinkat(parent, name, 0) == 0)
        return 0;
    return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
}

int lock_file_take(struct lock_file *lock, int top, const char *name, const char *owner) {
    AUTO_FD int fd = openat(top, name, CREATE_FLAGS, 0666);
    if (fd < 0)
        return -1;
    *lock = (struct lock_file){top, name};
    return fd_write_all(fd, span_of(owner), -1);
}

void lock_file_release(struct lock_file *lock) {
    if (lock->name != NULL)
        (void)unlinkat(lock->top, lock->name, 0);
    lock->name = NULL;
}

void lock_file_break(int top, const char *name, const char *owner) {
    AUTO_BUF struct buf contents = {0};
    if (files_read(top, name, strlen(owner), &contents, NULL) == 0 &&
        span_is(buf_view(&contents), owner))
        (void)unlinkat(top, name, 0);
}
