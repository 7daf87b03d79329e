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

static struct disk measure(const struct store *store) {
    struct statvfs status;
    if (fstatvfs(store->top_fd, &status) < 0)
        return (struct disk){0};
    uint64_t share = (uint64_t)status.f_blocks * status.f_frsize / SHARE_OF_A_SMALL_DISK;
    uint64_t free_blocks = geteuid() == 0 ? status.f_bfree : status.f_bavail;
    return (struct disk){free_blocks * status.f_frsize,
                         share < RESERVE_MAX_BYTES ? (size_t)share : RESERVE_MAX_BYTES};
}

static void fill(const struct store *store, const char *name, size_t bytes) {
    AUTO_FD int fd = openat(store->top_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    AUTO_FREE char *zeros = fd >= 0 ? calloc(bytes, 1) : NULL;
    if (fd >= 0 && (zeros == NULL || fd_write_all(fd, (struct span){zeros, bytes}, -1) < 0))
        (void)unlinkat(store->top_fd, name, 0);
}

void reserve_fill(const struct store *store) {
    struct disk disk = measure(store);
    if (disk.reserve_bytes == 0 || disk.free_bytes < PLENTY_IN_RESERVES * disk.reserve_bytes)
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fill(store, names[i], disk.reserve_bytes);
}

void reserve_release_if_needed(const struct store *store, enum reserve which) {
    struct disk disk = measure(store);
    if (disk.free_bytes < disk.reserve_bytes)
        (void)unlinkat(store->top_fd, names[which], 0);
}

void reserve_remove_all(const struct store *store) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        (void)unlinkat(store->top_fd, names[i], 0);
}

bool reserve_leaves_room(const struct store *store, size_t bytes) {
    struct disk disk = measure(store);
    return disk.reserve_bytes == 0 || disk.free_bytes >= bytes + disk.reserve_bytes / 2;
}
