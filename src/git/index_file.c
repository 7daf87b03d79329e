#include "git/index_file.h"

#include <errno.h>
#include <unistd.h>

#include "git/files.h"
#include "git/index_format.h"
#include "os/sha256.h"

/* With index.skipHash git writes zeros for the checksum, which older libgit2 refuses. */
static void fill_in_checksum(struct buf *bytes) {
    static const char zeros[SHA_DIGEST_LENGTH];
    if (bytes->len <= sizeof zeros)
        return;
    size_t body_len = bytes->len - sizeof zeros;
    if (memcmp(bytes->data + body_len, zeros, sizeof zeros) != 0)
        return;
    SHA_CTX hash;
    SHA1_Init(&hash);
    SHA1_Update(&hash, bytes->data, body_len);
    SHA1_Final((unsigned char *)bytes->data + body_len, &hash);
}

int index_file_read(struct index_file *index, int folder, const char *name, struct error *err) {
    if (files_read(folder, name, INDEX_MAX_BYTES, &index->bytes, &index->status) < 0)
        return errno == ENOENT ? 0
                               : error_refuse(err, "cannot read the index: %s", strerror(errno));
    fill_in_checksum(&index->bytes);
    return 0;
}

int index_file_parse_untrusted(struct index_file *index, const char *scratch, struct error *err) {
    AUTO_INDEX_FILE struct index_file stripped = {0};
    if (index->entries != NULL || index->bytes.len == 0)
        return index_file_parse(index, scratch, err);
    if (index_strip(buf_view(&index->bytes), &stripped.bytes, err) < 0)
        return -1;
    fill_in_checksum(&stripped.bytes);
    if (index_file_parse(&stripped, scratch, err) < 0)
        return -1;
    index->entries = stripped.entries;
    stripped.entries = NULL;
    return 0;
}

int index_file_parse(struct index_file *index, const char *scratch, struct error *err) {
    if (index->entries != NULL)
        return 0;
    if (unlink(scratch) < 0 && errno != ENOENT)
        return error_errno(err, "cannot remove %s", scratch);
    if (index->bytes.len > 0 && file_replace(scratch, buf_view(&index->bytes), 0600, err) < 0)
        return -1;
    if (git_index_open(&index->entries, scratch) < 0)
        return error_refuse(err, "cannot read the index: %s", libgit2_reason());
    return 0;
}

int index_file_pack(struct index_file *index, struct error *err) {
    if (git_index_write(index->entries) < 0)
        return error_libgit2(err, "cannot write the index");
    buf_clear(&index->bytes);
    return file_read(git_index_path(index->entries), INDEX_MAX_BYTES, &index->bytes, err);
}

int index_file_write(const struct index_file *index, int folder, const char *name,
                     struct error *err) {
    const struct stat *like = index->status.st_mode != 0 ? &index->status : NULL;
    int result = index->bytes.len > 0 ? files_write(folder, name, buf_view(&index->bytes), like)
                                      : files_remove(folder, name);
    return result < 0 ? error_errno(err, "cannot write the index") : 0;
}

bool index_entries_equal(const git_index_entry *a, const git_index_entry *b) {
    if (a == NULL || b == NULL)
        return a == b;
    return a->mode == b->mode && git_oid_equal(&a->id, &b->id) &&
           ((a->flags_extended ^ b->flags_extended) & GIT_INDEX_ENTRY_INTENT_TO_ADD) == 0;
}

const git_index_entry *index_find_like(git_index *index, const git_index_entry *entry) {
    return git_index_get_bypath(index, entry->path, git_index_entry_stage(entry));
}

bool index_files_equal(const struct index_file *a, const struct index_file *b) {
    size_t count = git_index_entrycount(a->entries);
    for (size_t i = 0; i < count; i++) {
        const git_index_entry *entry = git_index_get_byindex(a->entries, i);
        if (!index_entries_equal(entry, index_find_like(b->entries, entry)))
            return false;
    }
    return count == git_index_entrycount(b->entries);
}

void index_file_free(struct index_file *index) {
    buf_free(&index->bytes);
    git_index_free(index->entries);
    *index = (struct index_file){0};
}
