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

/* A name in an open folder. The folder is -1, with errno, if the place cannot be reached. */
struct place {
    int folder;
    char *name;
};

static void unpacking_free(struct unpacking *unpacking) {
    archive_read_free(unpacking->archive);
    fd_close(&unpacking->top);
}

static void place_free(struct place *place) {
    fd_close(&place->folder);
    free(place->name);
}

/* `path` starts with the name of the archive's folder, for which `top` stands. */
static struct place find_place(int top, const char *path) {
    struct span rest = span_of(path);
    struct span step;
    text_split(&rest, '/', &step);
    struct place place = {.name = text_copy(span_of("."))};
    place.folder = openat(top, ".", FOLDER_FLAGS);
    while (place.folder >= 0 && text_split(&rest, '/', &step)) {
        AUTO(place_free) struct place outer = place;
        place = (struct place){.folder = -1, .name = text_copy(step)};
        errno = EINVAL;
        if (!span_is(step, ".."))
            place.folder = openat(outer.folder, outer.name, FOLDER_FLAGS);
    }
    return place;
}

/* Each of these gives 0, or -1 with errno. */

static int make_file(struct unpacking *unpacking, const struct place *place, mode_t mode) {
    AUTO_FD int file =
        openat(place->folder, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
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

static int make_hard_link(int top, const char *earlier_path, const struct place *place) {
    AUTO(place_free) struct place earlier = find_place(top, earlier_path);
    if (earlier.folder < 0)
        return -1;
    return linkat(earlier.folder, earlier.name, place->folder, place->name, 0);
}

/* Under sudo, the box runs as the user who typed it. */
static int give_to_caller(const struct place *place) {
    struct caller caller = caller_identity();
    if (caller.uid == geteuid())
        return 0;
    return fchownat(place->folder, place->name, caller.uid, caller.gid, AT_SYMLINK_NOFOLLOW);
}

static int make_entry(struct unpacking *unpacking, struct archive_entry *entry) {
    AUTO(place_free) struct place place = find_place(unpacking->top, archive_entry_pathname(entry));
    if (place.folder < 0)
        return -1;
    mode_t type = archive_entry_filetype(entry);
    int result = 0;
    if (strcmp(place.name, ".") == 0)
        return 0;
    if (archive_entry_hardlink(entry) != NULL)
        result = make_hard_link(unpacking->top, archive_entry_hardlink(entry), &place);
    else if (type == AE_IFDIR)
        result = mkdirat(place.folder, place.name, 0755);
    else if (type == AE_IFREG)
        result = make_file(unpacking, &place, 0644 | (archive_entry_perm(entry) & 0111));
    else if (type == AE_IFLNK && archive_entry_symlink(entry) != NULL)
        result = symlinkat(archive_entry_symlink(entry), place.folder, place.name);
    else
        return 0;
    return result < 0 ? -1 : give_to_caller(&place);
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
