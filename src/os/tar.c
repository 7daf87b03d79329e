#include "os/tar.h"

#include <archive.h>
#include <archive_entry.h>

static la_ssize_t collect(struct archive *archive, void *context, const void *bytes, size_t count) {
    (void)archive;
    struct buf *out = context;
    buf_add(out, bytes, count);
    return out->failed ? -1 : (la_ssize_t)count;
}

static bool write_entry(struct archive *archive, const struct tar_entry *file) {
    struct archive_entry *entry = archive_entry_new();
    if (entry == NULL)
        return false;
    archive_entry_set_pathname(entry, file->path);
    archive_entry_set_filetype(entry, file->link_target != NULL ? AE_IFLNK : AE_IFREG);
    archive_entry_set_symlink(entry, file->link_target);
    archive_entry_set_perm(entry, file->executable ? 0755 : 0644);
    archive_entry_set_size(entry, (la_int64_t)file->bytes.len);
    archive_entry_set_mtime(entry, 1, 0);
    bool written =
        archive_write_header(archive, entry) == ARCHIVE_OK &&
        (file->bytes.len == 0 || archive_write_data(archive, file->bytes.ptr, file->bytes.len) ==
                                     (la_ssize_t)file->bytes.len);
    archive_entry_free(entry);
    return written;
}

int tar_write(const struct tar_entry *entries, size_t count, struct buf *out, struct error *err) {
    struct archive *archive = archive_write_new();
    if (archive == NULL)
        return error_no_memory(err);
    bool written = archive_write_set_format_ustar(archive) == ARCHIVE_OK &&
                   archive_write_open(archive, out, NULL, collect, NULL) == ARCHIVE_OK;
    for (size_t i = 0; written && i < count; i++)
        written = write_entry(archive, &entries[i]);
    written = written && archive_write_close(archive) == ARCHIVE_OK;
    if (!written) {
        const char *cause = archive_error_string(archive);
        error_format(err, "cannot make an archive: %s", cause != NULL ? cause : "out of memory");
    }
    archive_write_free(archive);
    return written ? 0 : -1;
}
