#include "image/tarball.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"

struct tarball {
    struct archive *archive;
};

static int fail(struct archive *archive, const char *path, struct error *err) {
    const char *cause = archive_error_string(archive);
    return error_set(err, "cannot archive %s: %s", path, cause != NULL ? cause : "out of memory");
}

/* A warning means a name that the locale cannot spell, which is then stored as bytes. */
static int put_header(struct tarball *tarball, const char *path, mode_t mode, int64_t size,
                      const char *target, struct error *err) {
    struct archive_entry *entry = archive_entry_new();
    if (entry == NULL)
        return error_no_memory(err);
    archive_entry_copy_pathname(entry, path);
    archive_entry_copy_symlink(entry, target);
    archive_entry_set_mode(entry, mode);
    archive_entry_set_size(entry, size);
    archive_entry_set_mtime(entry, 1, 0);
    int status = archive_write_header(tarball->archive, entry);
    archive_entry_free(entry);
    return status >= ARCHIVE_WARN ? 0 : fail(tarball->archive, path, err);
}

static int put_bytes(struct tarball *tarball, const char *path, struct span bytes,
                     struct error *err) {
    while (bytes.len > 0) {
        la_ssize_t count = archive_write_data(tarball->archive, bytes.ptr, bytes.len);
        if (count <= 0)
            return fail(tarball->archive, path, err);
        bytes = span_skip(bytes, (size_t)count);
    }
    return 0;
}

int tarball_add_file(struct tarball *tarball, const char *path, struct span bytes, bool executable,
                     struct error *err) {
    mode_t mode = AE_IFREG | (executable ? 0755 : 0644);
    if (put_header(tarball, path, mode, (int64_t)bytes.len, NULL, err) < 0)
        return -1;
    return put_bytes(tarball, path, bytes, err);
}

int tarball_add_link(struct tarball *tarball, const char *path, const char *target,
                     struct error *err) {
    return put_header(tarball, path, AE_IFLNK | 0777, 0, target, err);
}

int tarball_add_folder(struct tarball *tarball, const char *path, struct error *err) {
    return put_header(tarball, path, AE_IFDIR | 0755, 0, NULL, err);
}

static int copy_entry(struct tarball *tarball, struct archive *disk, struct archive_entry *entry,
                      struct error *err) {
    const char *path = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) == AE_IFLNK)
        return tarball_add_link(tarball, path + 1, archive_entry_symlink(entry), err);
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return archive_read_disk_descend(disk) == ARCHIVE_OK
                   ? tarball_add_folder(tarball, path + 1, err)
                   : fail(disk, path, err);
    if (archive_entry_filetype(entry) != AE_IFREG)
        return error_set(err, "cannot archive %s: it is a device, pipe or socket", path);
    mode_t mode = AE_IFREG | ((archive_entry_perm(entry) & 0100) != 0 ? 0755 : 0644);
    if (put_header(tarball, path + 1, mode, archive_entry_size(entry), NULL, err) < 0)
        return -1;
    char bytes[64 * KIB];
    la_ssize_t count;
    while ((count = archive_read_data(disk, bytes, sizeof bytes)) > 0)
        if (put_bytes(tarball, path, (struct span){bytes, (size_t)count}, err) < 0)
            return -1;
    return count == 0 ? 0 : fail(disk, path, err);
}

int tarball_add_disk(struct tarball *tarball, const char *path, struct error *err) {
    struct archive *disk = archive_read_disk_new();
    if (disk == NULL)
        return error_no_memory(err);
    archive_read_disk_set_symlink_physical(disk);
    archive_read_disk_set_behavior(disk, ARCHIVE_READDISK_NO_XATTR | ARCHIVE_READDISK_NO_ACL |
                                             ARCHIVE_READDISK_NO_FFLAGS);
    int result = archive_read_disk_open(disk, path) == ARCHIVE_OK ? 0 : fail(disk, path, err);
    struct archive_entry *entry;
    for (int status;
         result == 0 && (status = archive_read_next_header(disk, &entry)) != ARCHIVE_EOF;)
        result =
            status == ARCHIVE_OK ? copy_entry(tarball, disk, entry, err) : fail(disk, path, err);
    archive_read_free(disk);
    return result;
}

int tarball_write(int fd, tarball_filler fill, void *context, struct error *err) {
    struct tarball tarball = {archive_write_new()};
    if (tarball.archive == NULL)
        return error_no_memory(err);
    /* This format takes names of any length, as bytes. */
    int result = archive_write_set_format_gnutar(tarball.archive) == ARCHIVE_OK &&
                         archive_write_open_fd(tarball.archive, fd) == ARCHIVE_OK
                     ? fill(&tarball, context, err)
                     : fail(tarball.archive, "the files", err);
    if (result < 0)
        archive_write_fail(tarball.archive); /* leaves out the end mark */
    else if (archive_write_close(tarball.archive) != ARCHIVE_OK)
        result = fail(tarball.archive, "the files", err);
    archive_write_free(tarball.archive);
    return result;
}

struct upload {
    int ends[2];
    tarball_filler fill;
    void *context;
    atomic_bool has_failed; /* set before the pipe closes */
    struct error failure;
};

static void *fill_pipe(void *context) {
    struct upload *upload = context;
    upload->has_failed =
        tarball_write(upload->ends[1], upload->fill, upload->context, &upload->failure) < 0;
    fd_close(&upload->ends[1]);
    return NULL;
}

static ssize_t drain_pipe(void *context, char *bytes, size_t capacity, struct error *err) {
    struct upload *upload = context;
    ssize_t count;
    while ((count = read(upload->ends[0], bytes, capacity)) < 0)
        if (errno != EINTR)
            return error_errno(err, "cannot read the archive");
    return count == 0 && upload->has_failed ? error_set(err, "%s", upload->failure.text) : count;
}

int tarball_send(tarball_filler fill, tarball_sender send, void *context, struct error *err) {
    struct upload upload = {.fill = fill, .context = context};
    if (fd_pipe(upload.ends) < 0)
        return error_errno(err, "cannot make a pipe");
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, fill_pipe, &upload)) != 0) {
        fd_close(&upload.ends[0]);
        fd_close(&upload.ends[1]);
        return error_errno(err, "cannot start a thread");
    }
    struct engine_call body = {.method = "POST", .produce = drain_pipe, .context = &upload};
    int result = send(&body, context, err);
    fd_close(&upload.ends[0]); /* ends a writer that the engine stopped listening to */
    pthread_join(thread, NULL);
    return result;
}
