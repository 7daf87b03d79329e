#include "mounts/file_identity.h"

#include <sys/stat.h>

#include "os/platform.h"

/* Without a time of birth, any change to a file has to count as a new file. */
struct file_identity file_identity_of(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return (struct file_identity){0};
    int64_t born = platform_birth_time(path);
    if (born == 0 && !S_ISDIR(status.st_mode))
        born = platform_change_time(&status);
    return (struct file_identity){status.st_mode & S_IFMT, status.st_dev, status.st_ino, born};
}

bool file_identity_equals(struct file_identity a, struct file_identity b) {
    return a.type == b.type && a.device == b.device && a.inode == b.inode && a.born == b.born;
}
