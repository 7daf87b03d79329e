#include "checkpoint/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

#define OPEN_SAFELY (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* The folders above a workspace need not be readable. */
#if defined(O_PATH)
#define OPEN_TO_PASS O_PATH
#elif defined(O_SEARCH)
#define OPEN_TO_PASS O_SEARCH
#else
#define OPEN_TO_PASS O_RDONLY
#endif

static int wrong_type(void) {
    errno = ENOTDIR;
    return -1;
}

int handle_open(struct handle *handle, int parent, const char *name, mode_t type, mode_t needs) {
    struct stat named;
    struct stat opened;
    if (fstatat(parent, name, &named, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if ((named.st_mode & S_IFMT) != type)
        return wrong_type();
    mode_t mode = named.st_mode & 07777;
    bool granted = (mode & needs) != needs && named.st_uid != 0 && named.st_uid == geteuid() &&
                   fchmodat(parent, name, mode | needs, AT_SYMLINK_NOFOLLOW) == 0;
    handle->fd = openat(parent, name, O_RDONLY | OPEN_SAFELY | (type == S_IFDIR ? O_DIRECTORY : 0));
    if (handle->fd < 0) {
        int cause = errno;
        if (!granted || fchmodat(parent, name, mode, AT_SYMLINK_NOFOLLOW) == 0)
            errno = cause;
        return -1;
    }
    if (type == S_IFDIR && !granted)
        return 0;
    if (fstat(handle->fd, &opened) < 0 || (opened.st_mode & S_IFMT) != type) {
        fd_close(&handle->fd);
        return wrong_type();
    }
    if (granted && opened.st_ino == named.st_ino)
        handle->mode_to_restore = (int)mode;
    return 0;
}

void handle_close(struct handle *handle) {
    int cause = errno;
    if (handle->mode_to_restore >= 0)
        (void)fchmod(handle->fd, (mode_t)handle->mode_to_restore);
    fd_close(&handle->fd);
    *handle = HANDLE_NONE;
    errno = cause;
}

int handle_open_parent(const char *path, const char **name) {
    const char *last = strrchr(path, '/');
    if (path[0] != '/' || last[1] == '\0') {
        errno = EINVAL;
        return -1;
    }
    *name = last + 1;
    int fd = open("/", OPEN_TO_PASS | O_DIRECTORY | O_CLOEXEC);
    struct span rest = span_between(path + 1, *name);
    for (struct span part; fd >= 0 && text_split(&rest, '/', &part);) {
        char step[PATH_MAX];
        snprintf(step, sizeof step, "%.*s", SPAN_ARG(part));
        AUTO_FD int above = fd;
        fd = openat(above, step, OPEN_TO_PASS | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

int handle_open_folder_of(struct handle *folder, const char *top, const char *path, mode_t needs,
                          const char **name) {
    folder->fd = handle_open_parent(top, name);
    char step[PATH_MAX];
    const char *next = *name;
    struct span rest = span_of(path);
    for (struct span part; folder->fd >= 0 && text_split(&rest, '/', &part);) {
        AUTO_HANDLE struct handle above = *folder;
        *folder = HANDLE_NONE;
        if (handle_open(folder, above.fd, next, S_IFDIR,
                        S_IRUSR | S_IXUSR | (rest.len > 0 ? 0 : needs)) < 0)
            return -1;
        snprintf(step, sizeof step, "%.*s", SPAN_ARG(part));
        next = step;
        *name = part.ptr;
    }
    return folder->fd < 0 ? -1 : 0;
}

bool handle_is_out_of_reach(int cause) {
    return cause == ENOENT || cause == ENOTDIR || cause == ELOOP || cause == EACCES ||
           cause == EPERM || cause == ENXIO || cause == EWOULDBLOCK || cause == EINVAL;
}
