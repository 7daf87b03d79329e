#include "os/inode.h"

#include <fcntl.h>
#include <sys/stat.h>

#define NANOS_PER_SECOND 1000000000U

/* Unsigned, as a file system may claim any time. */
static int64_t to_nanos(int64_t seconds, int64_t nanos) {
    return (int64_t)((uint64_t)seconds * NANOS_PER_SECOND + (uint64_t)nanos);
}

int64_t inode_birth_time(const char *path) {
#ifdef __APPLE__
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    return to_nanos(status.st_birthtimespec.tv_sec, status.st_birthtimespec.tv_nsec);
#else
    struct statx status;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) < 0 ||
        (status.stx_mask & STATX_BTIME) == 0)
        return 0;
    return to_nanos(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
#endif
}

void inode_drop_cache(int fd) {
#ifdef __APPLE__
    (void)fd;
#else
    struct statx status;
    (void)statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
#endif
}
