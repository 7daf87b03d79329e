#include "unit/checkpoint/small_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/strv.h"
#include "base/text.h"
#include "unit/unit.h"

#define FILL_MAX_BYTES (64 * MIB) /* more means that it is not a small disk */

static struct strv mounted;

#ifdef __linux__
#include <sched.h>
#include <sys/mount.h>

static bool write_setting(const char *path, const char *text) {
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && text != NULL && fd_write_all(fd, span_of(text), -1) == 0;
}

static bool enter_user_namespace(void) {
    AUTO_FREE char *uids = text_format("%u %u 1", getuid(), getuid());
    AUTO_FREE char *gids = text_format("%u %u 1", getgid(), getgid());
    return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", uids) && write_setting("/proc/self/gid_map", gids);
}

static bool enter_namespace(void) {
    return (getuid() == 0 || enter_user_namespace()) && unshare(CLONE_NEWNS) == 0 &&
           mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static bool mount_tmpfs(const char *folder, size_t bytes, bool again) {
    AUTO_FREE char *options = text_format("size=%zu", bytes);
    return mount("tmpfs", folder, "tmpfs", again ? MS_REMOUNT : 0, options) == 0;
}

static bool unmount_tmpfs(const char *folder) {
    return umount2(folder, MNT_DETACH) == 0;
}
#else
static bool enter_namespace(void) {
    return false;
}

static bool mount_tmpfs(const char *folder, size_t bytes, bool again) {
    (void)folder, (void)bytes, (void)again;
    return false;
}

static bool unmount_tmpfs(const char *folder) {
    (void)folder;
    return false;
}
#endif

/* A namespace cannot be left, and one may be granted without the right to mount in it. */
static bool can_mount(const char *folder) {
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(enter_namespace() && mount_tmpfs(folder, MIB, false) ? 0 : 1);
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    return status == 0;
}

bool small_disks_begin(const char *what) {
    if (!can_mount(scratch_dir())) {
        fprintf(stderr, "SKIPPED: %s, for want of Linux with root or user namespaces\n", what);
        return false;
    }
    ck_assert(enter_namespace());
    return true;
}

void small_disk_mount(const char *folder, size_t bytes) {
    ck_assert(mkdir(folder, 0755) == 0 || errno == EEXIST);
    ck_assert_msg(mount_tmpfs(folder, bytes, false), "cannot mount %s: %s", folder,
                  strerror(errno));
    strv_add(&mounted, folder);
}

void small_disk_resize(const char *folder, size_t bytes) {
    ck_assert(mount_tmpfs(folder, bytes, true));
}

void small_disks_end(void) {
    for (size_t i = mounted.len; i-- > 0;)
        ck_assert(unmount_tmpfs(mounted.items[i]));
    strv_free(&mounted);
}

void small_disk_fill(const char *path, bool with_noise) {
    char block[4 * KIB] = {0};
    AUTO_FD int noise = with_noise ? open("/dev/urandom", O_RDONLY | O_CLOEXEC) : -1;
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    for (size_t total = 0; fd >= 0 && total < FILL_MAX_BYTES; total += sizeof block)
        if ((with_noise && read(noise, block, sizeof block) < 0) ||
            write(fd, block, sizeof block) < 0)
            break;
    ck_assert_int_eq(errno, ENOSPC);
}
