#include "mounts/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/caller.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct unpacking {
    struct archive *archive;
    int top;
    size_t room; /* for further files, in bytes */
};

/* A name in an open folder. The folder is -1, with errno, if the location cannot be reached. */
struct location {
    int folder;
    char *name;
};

static void unpacking_free(struct unpacking *unpacking) {
    archive_read_free(unpacking->archive);
    fd_close(&unpacking->top);
}

static void location_free(struct location *location) {
    fd_close(&location->folder);
    free(location->name);
}

/* `path` starts with the name of the archive's folder, for which `top` stands. */
static struct location find_location(int top, const char *path) {
    struct span rest = span_of(path);
    struct span step;
    text_split(&rest, '/', &step);
    struct location location = {.name = text_copy(span_of("."))};
    location.folder = openat(top, ".", FOLDER_FLAGS);
    while (location.folder >= 0 && text_split(&rest, '/', &step)) {
        AUTO(location_free) struct location outer = location;
        location = (struct location){.folder = -1, .name = text_copy(step)};
        errno = EINVAL;
        if (!span_is(step, ".."))
            location.folder = openat(outer.folder, outer.name, FOLDER_FLAGS);
    }
    return location;
}

/* Each of these gives 0, or -1 with errno. */

static int make_file(struct unpacking *unpacking, const struct location *location, mode_t mode) {
    AUTO_FD int file =
        openat(location->folder, location->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return -1;
    char bytes[16 * KIB];
    for (la_ssize_t count; (count = archive_read_data(unpacking->archive, bytes, sizeof bytes));) {
        errno = count < 0 ? EIO : EFBIG;
        if (count < 0 || (size_t)count > unpacking->room)
            return -1;
        unpacking->room -= (size_t)count;
        if (fd_write_all(file, (struct span){bytes, (size_t)count}, -1) < 0)
            return -1;
    }
    return 0;
}

static int make_hard_link(int top, const char *earlier_path, const struct location *location) {
    AUTO(location_free) struct location earlier = find_location(top, earlier_path);
    if (earlier.folder < 0)
        return -1;
    return linkat(earlier.folder, earlier.name, location->folder, location->name, 0);
}

/* Under sudo, the box runs as the user who typed it. */
static int give_to_caller(const struct location *location) {
    struct caller caller = caller_identity();
    if (caller.uid == geteuid())
        return 0;
    return fchownat(location->folder, location->name, caller.uid, caller.gid, AT_SYMLINK_NOFOLLOW);
}

static int make_entry(struct unpacking *unpacking, struct archive_entry *entry) {
    AUTO(location_free)
    struct location location = find_location(unpacking->top, archive_entry_pathname(entry));
    if (location.folder < 0)
        return -1;
    mode_t type = archive_entry_filetype(entry);
    int result = 0;
    if (strcmp(location.name, ".") == 0)
        return 0;
    if (archive_entry_hardlink(entry) != NULL)
        result = make_hard_link(unpacking->top, archive_entry_hardlink(entry), &location);
    else if (type == AE_IFDIR)
        result = mkdirat(location.folder, location.name, 0755);
    else if (type == AE_IFREG)
        result = make_file(unpacking, &location, 0644 | (archive_entry_perm(entry) & 0111));
    else if (type == AE_IFLNK && archive_entry_symlink(entry) != NULL)
        result = symlinkat(archive_entry_symlink(entry), location.folder, location.name);
    else
        return 0;
    return result < 0 ? -1 : give_to_caller(&location);
}

int unpack_folder(struct span archive, const char *top, size_t max_bytes, struct error *err) {
    AUTO(unpacking_free)
    struct unpacking unpacking = {.archive = memory_check(archive_read_new()), .room = max_bytes};
    unpacking.top = open(top, FOLDER_FLAGS);
    if (unpacking.top < 0)
        return error_errno(err, "cannot open %s", top);
    (void)archive_read_support_format_tar(unpacking.archive); /* or else the open fails */
    int status = archive_read_open_memory(unpacking.archive, archive.ptr, archive.len);
    while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
        struct archive_entry *entry;
        /* A name that is not ASCII gets a warning, and keeps its bytes. */
        status = archive_read_next_header(unpacking.archive, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            break;
        if (archive_entry_pathname(entry) == NULL)
            return error_set(err, "a file's name cannot be read");
        if (make_entry(&unpacking, entry) < 0)
            return error_errno(err, "cannot make %.200s", archive_entry_pathname(entry));
    }
    return status == ARCHIVE_EOF ? 0 : error_set(err, "the engine sent a damaged archive");
}
