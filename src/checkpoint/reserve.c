#include "checkpoint/reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"

#define RESERVE_MAX_BYTES (2 * MIB) /* each; a few hundred small objects */
#define SHARE_OF_A_SMALL_DISK 16
#define PLENTY_IN_RESERVES 4

static const char *const names[] = {
    [RESERVE_FOR_BOXES] = "reserve-boxes",
    [RESERVE_FOR_UNDO] = "reserve-undo",
};

struct disk {
    uint64_t free_bytes;
    size_t reserve_bytes; /* 0 if the disk does not say how large it is */
};

static struct disk measure(int folder) {
    struct statvfs status;
    if (fstatvfs(folder, &status) < 0)
        return (struct disk){0};
    uint64_t share = (uint64_t)status.f_blocks * status.f_frsize / SHARE_OF_A_SMALL_DISK;
    uint64_t free_blocks = geteuid() == 0 ? status.f_bfree : status.f_bavail;
    return (struct disk){free_blocks * status.f_frsize,
                         share < RESERVE_MAX_BYTES ? (size_t)share : RESERVE_MAX_BYTES};
}

static void fill(int folder, const char *name, size_t bytes) {
    AUTO_FD int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    AUTO_FREE char *zeros = memory_alloc(bytes, 1);
    if (fd_write_all(fd, (struct span){zeros, bytes}, -1) < 0)
        (void)unlinkat(folder, name, 0);
}

void reserve_fill(int folder) {
    struct disk disk = measure(folder);
    if (disk.reserve_bytes == 0 || disk.free_bytes < PLENTY_IN_RESERVES * disk.reserve_bytes)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fill(folder, names[i], disk.reserve_bytes);
}

void reserve_release_if_needed(int folder, enum reserve which) {
    struct disk disk = measure(folder);
    if (disk.free_bytes < disk.reserve_bytes)
        (void)unlinkat(folder, names[which], 0);
}

void reserve_remove_all(int folder) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        (void)unlinkat(folder, names[i], 0);
}

bool reserve_leaves_room(int folder, size_t bytes) {
    struct disk disk = measure(folder);
    return disk.reserve_bytes == 0 || disk.free_bytes >= bytes + disk.reserve_bytes / 2;
}
