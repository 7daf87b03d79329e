#include "os/platform.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <uv.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "os/path.h"

#define NANOS_PER_SECOND 1000000000U
#define KEPT_BLOCK_MAX_BYTES (16 * MIB)

char *platform_own_path(struct error *err) {
    char path[PATH_MAX];
    size_t len = sizeof path;
    int status = uv_exepath(path, &len);
    if (status < 0) {
        error_format(err, "cannot find the mcp-box binary: %s", uv_strerror(status));
        return NULL;
    }
    return path_real(path, err);
}

const char *platform_process_space(void) {
    static _Thread_local char space[UV_MAXHOSTNAMESIZE + 32];
    char host[UV_MAXHOSTNAMESIZE] = "";
    size_t len = sizeof host;
    struct stat pids = {0};
    if (uv_os_gethostname(host, &len) < 0)
        host[0] = '\0';
    /* Absent on macOS, which has one space a host. */
    if (stat("/proc/self/ns/pid", &pids) < 0)
        pids.st_ino = 0;
    snprintf(space, sizeof space, "%s/%llu", host, (unsigned long long)pids.st_ino);
    return space;
}

int platform_random(void *bytes, size_t count, struct error *err) {
    int status = uv_random(NULL, NULL, bytes, count, 0, NULL);
    return status < 0 ? error_set(err, "cannot get random bytes: %s", uv_strerror(status)) : 0;
}

void platform_keep_freed_memory(void) {
#ifdef __GLIBC__
    (void)mallopt(M_MMAP_THRESHOLD, KEPT_BLOCK_MAX_BYTES);
    (void)mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BLOCK_MAX_BYTES);
#endif
}

void platform_return_freed_memory(void) {
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}

int64_t platform_change_time(const struct stat *status) {
#ifdef __APPLE__
    struct timespec changed = status->st_ctimespec;
#else
    struct timespec changed = status->st_ctim;
#endif
    return (int64_t)changed.tv_sec * 1000000000 + changed.tv_nsec;
}

/* Unsigned, as a file system may claim any time. */
static int64_t to_nanos(int64_t seconds, int64_t nanos) {
    return (int64_t)((uint64_t)seconds * NANOS_PER_SECOND + (uint64_t)nanos);
}

int64_t platform_birth_time(const char *path) {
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

void platform_drop_cache(int fd) {
#ifdef __APPLE__
    (void)fd;
#else
    struct statx status;
    (void)statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
#endif
}
