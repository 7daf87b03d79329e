#include "image/repack.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "base/queue.h"
#include "base/text.h"
#include "image/inventory.h"
#include "os/path.h"

#define GZIP_MAGIC "\x1f\x8b"
#define ZSTD_MAGIC "(\xb5/\xfd"
#define STEP_BYTES (128 * KIB)
#define TRAILER_MAX_BYTES (16 * MIB) /* tar pads its end to a block, usually of 10 KiB */

struct repack {
    const struct repack_request *request;
    struct error *err; /* of the call under way */
    bool input_failed; /* `err` has the cause */
    bool input_ended;
    bool has_begun;
    bool has_ended;
    bool is_closing;
    struct archive *reader;
    struct archive *writer;
    struct queue output;

    struct inventory inventory;
    size_t kept_bytes;
    struct inventory_file *file; /* the one being copied, or NULL */
    struct sha256 hash;
    int64_t size;
    int64_t copied;

    char input[STEP_BYTES];
    char piece[STEP_BYTES];
};

static la_ssize_t on_input(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    struct repack *repack = context;
    const struct repack_request *request = repack->request;
    *bytes = repack->input;
    if (repack->input_failed || repack->input_ended)
        return repack->input_failed ? -1 : 0;
    ssize_t count =
        request->read(request->context, repack->input, sizeof repack->input, repack->err);
    repack->input_failed = count < 0;
    repack->input_ended = count == 0;
    return count;
}

static la_ssize_t on_output(struct archive *archive, void *context, const void *bytes,
                            size_t count) {
    (void)archive;
    struct repack *repack = context;
    if (repack->is_closing || queue_add(&repack->output, (struct span){bytes, count}) < 0)
        return -1;
    return (la_ssize_t)count;
}

static int fail(struct repack *repack, struct archive *archive) {
    const char *cause = archive_error_string(archive);
    if (!repack->input_failed)
        error_format(repack->err, "%s", cause != NULL ? cause : "it is cut short");
    return -1;
}

static int write_header(struct repack *repack, const char *name, int64_t size) {
    struct archive_entry *entry = memory_check(archive_entry_new());
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    int status = archive_write_header(repack->writer, entry);
    archive_entry_free(entry);
    return status == ARCHIVE_OK ? 0 : fail(repack, repack->writer);
}

static int write_data(struct repack *repack, struct span bytes) {
    return archive_write_data(repack->writer, bytes.ptr, bytes.len) == (la_ssize_t)bytes.len
               ? 0
               : fail(repack, repack->writer);
}

static int write_file(struct repack *repack, const char *name, const struct buf *contents) {
    return write_header(repack, name, (int64_t)contents->len) < 0
               ? -1
               : write_data(repack, buf_view(contents));
}

static int read_to_the_end(struct repack *repack) {
    const void *bytes;
    for (size_t total = 0; total <= TRAILER_MAX_BYTES;) {
        la_ssize_t count = on_input(NULL, repack, &bytes);
        if (count <= 0)
            return (int)count;
        total += (size_t)count;
    }
    return error_set(repack->err, "it goes on after its end");
}

static int conclude(struct repack *repack) {
    AUTO_BUF struct buf config = {0};
    AUTO_BUF struct buf manifest = {0};
    if (read_to_the_end(repack) < 0)
        return -1;
    if (inventory_conclude(&repack->inventory, repack->request->tag, repack->request->source,
                           &config, &manifest, repack->err) < 0)
        return -1;
    if (write_file(repack, INVENTORY_CONFIG, &config) < 0)
        return -1;
    if (write_file(repack, "manifest.json", &manifest) < 0)
        return -1;
    repack->has_ended = true;
    return archive_write_close(repack->writer) == ARCHIVE_OK ? 0 : fail(repack, repack->writer);
}

/* A symlink starts from its own folder, a hard link from the top. */
static char *link_target(const char *path, const char *target, bool is_symlink) {
    int folder_len = is_symlink ? (int)path_parent_len(span_of(path)) : 1;
    AUTO_FREE char *folder = text_format("%.*s", folder_len, path);
    return path_tidy(folder, target);
}

static int begin_file(struct repack *repack, struct archive_entry *entry) {
    const char *name = archive_entry_pathname(entry);
    const char *symlink = archive_entry_symlink(entry);
    const char *target = symlink != NULL ? symlink : archive_entry_hardlink(entry);
    if (name == NULL || strlen(name) > INVENTORY_MAX_NAME_BYTES ||
        (target != NULL && strlen(target) > INVENTORY_MAX_NAME_BYTES))
        return error_set(repack->err, "a name in it is over %d bytes", INVENTORY_MAX_NAME_BYTES);
    if (repack->inventory.len == INVENTORY_MAX_FILES)
        return error_set(repack->err, "it has over %d files", INVENTORY_MAX_FILES);
    size_t index = repack->inventory.len++;
    struct inventory_file *file = &repack->inventory.files[index];
    file->path = path_tidy("/", name);
    if (target != NULL) {
        file->target = link_target(file->path, target, symlink != NULL);
        return 0;
    }
    if (archive_entry_filetype(entry) != AE_IFREG)
        return 0;
    /* A few bytes of a sparse file could stand for terabytes of output. */
    if (archive_entry_sparse_count(entry) > 0)
        return error_set(repack->err, "it has a sparse file");
    char ours[32];
    snprintf(ours, sizeof ours, INVENTORY_FILE_FORMAT, index);
    repack->file = file;
    repack->hash = sha256_begin();
    repack->size = archive_entry_size(entry);
    repack->copied = 0;
    return write_header(repack, ours, repack->size);
}

static void take_note(struct repack *repack, struct span piece) {
    struct inventory_file *file = repack->file;
    bool keeps = file->json.len > 0;
    if (repack->copied == 0) {
        struct span start = text_trim(piece);
        file->is_compressed = span_starts(piece, GZIP_MAGIC) || span_starts(piece, ZSTD_MAGIC);
        keeps = (span_starts(start, "{") || span_starts(start, "[")) &&
                (uint64_t)repack->size <= min_size(INVENTORY_MAX_JSON_BYTES,
                                                   INVENTORY_MAX_KEPT_BYTES - repack->kept_bytes);
    }
    if (keeps) {
        buf_add_span(&file->json, piece);
        repack->kept_bytes += piece.len;
    }
    sha256_add(&repack->hash, piece);
    repack->copied += (int64_t)piece.len;
}

static int copy_piece(struct repack *repack) {
    la_ssize_t count = archive_read_data(repack->reader, repack->piece, sizeof repack->piece);
    if (count < 0 || count > repack->size - repack->copied ||
        (count == 0 && repack->copied < repack->size))
        return fail(repack, repack->reader);
    if (count == 0) {
        repack->file->digest = sha256_end(&repack->hash);
        repack->file = NULL;
        return 0;
    }
    struct span piece = {repack->piece, (size_t)count};
    take_note(repack, piece);
    return write_data(repack, piece);
}

static int step(struct repack *repack) {
    if (!repack->has_begun) {
        repack->has_begun = true;
        if (archive_read_open(repack->reader, repack, NULL, on_input, NULL) != ARCHIVE_OK)
            return fail(repack, repack->reader);
    }
    if (repack->file != NULL)
        return copy_piece(repack);
    struct archive_entry *entry;
    int status = archive_read_next_header(repack->reader, &entry);
    if (status == ARCHIVE_EOF)
        return conclude(repack);
    return status == ARCHIVE_OK ? begin_file(repack, entry) : fail(repack, repack->reader);
}

struct repack *repack_open(const struct repack_request *request, struct error *err) {
    struct repack *repack = NEW(struct repack);
    repack->reader = memory_check(archive_read_new());
    repack->writer = memory_check(archive_write_new());
    if (archive_read_support_format_tar(repack->reader) == ARCHIVE_OK &&
        archive_read_support_filter_gzip(repack->reader) >= ARCHIVE_WARN &&
        archive_read_support_filter_xz(repack->reader) >= ARCHIVE_WARN &&
        archive_read_support_filter_zstd(repack->reader) >= ARCHIVE_WARN &&
        archive_read_support_filter_bzip2(repack->reader) >= ARCHIVE_WARN &&
        archive_write_set_format_pax_restricted(repack->writer) == ARCHIVE_OK &&
        archive_write_set_bytes_per_block(repack->writer, 0) == ARCHIVE_OK &&
        archive_write_open(repack->writer, repack, NULL, on_output, NULL) == ARCHIVE_OK) {
        repack->request = request;
        return repack;
    }
    repack_close(repack);
    error_format(err, "cannot set libarchive up");
    return NULL;
}

ssize_t repack_read(struct repack *repack, char *bytes, size_t capacity, struct error *err) {
    repack->err = err;
    while (queue_len(&repack->output) == 0 && !repack->has_ended)
        if (step(repack) < 0)
            return repack->input_failed ? -1 : error_wrap(err, "the image archive is not sound");
    struct span ready = span_head(queue_view(&repack->output), capacity);
    if (ready.len > 0)
        memcpy(bytes, ready.ptr, ready.len);
    queue_drop(&repack->output, ready.len);
    return (ssize_t)ready.len;
}

void repack_close(struct repack *repack) {
    if (repack == NULL)
        return;
    /* Closing pads an unfinished file to its stated size, which must not pile up in memory. */
    repack->is_closing = true;
    archive_write_free(repack->writer);
    archive_read_free(repack->reader);
    queue_free(&repack->output);
    inventory_free(&repack->inventory);
    free(repack);
}
