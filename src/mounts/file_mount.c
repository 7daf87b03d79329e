#include "mounts/file_mount.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/path.h"
#include "os/say.h"
#include "os/shell_word.h"

/* From SQLite's file format. */
#define SQLITE_MAGIC "SQLite format 3"
#define READ_VERSION_AT 19
#define READ_VERSION_WAL 2

static bool is_single_file(const struct mount *mount) {
    struct stat status;
    return mount->role == MOUNT_PLAIN && stat(mount->source, &status) == 0 &&
           S_ISREG(status.st_mode);
}

/* Reads the first `count` bytes of the file `path` + `suffix`. False unless it has that many. */
static bool read_start(const char *path, const char *suffix, char *bytes, size_t count) {
    AUTO_FREE char *name = text_format("%s%s", path, suffix);
    AUTO_FD int fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && read(fd, bytes, count) == (ssize_t)count;
}

/* An encrypted database has no plain header, but its write-ahead log has. The last byte of the
 * log's magic number varies with the byte order, so it is not compared. */
static bool has_log_beside(const char *path) {
    char magic[4];
    return read_start(path, "-wal", magic, sizeof magic) && memcmp(magic, "\x37\x7F\x06", 3) == 0;
}

/* A journal that is done with is deleted, emptied or zeroed. */
static bool has_journal_beside(const char *path) {
    char first;
    return read_start(path, "-journal", &first, 1) && first != '\0';
}

/* Why the file cannot be used by itself, or NULL. Only reading a database in a rollback mode is
 * safe: its locks are on the file, and every commit is in it. */
static const char *find_hazard(const char *path, bool is_writable) {
    char header[READ_VERSION_AT + 1];
    bool is_database = read_start(path, "", header, sizeof header) &&
                       memcmp(header, SQLITE_MAGIC, sizeof SQLITE_MAGIC) == 0;
    if ((is_database && header[READ_VERSION_AT] == READ_VERSION_WAL) || has_log_beside(path))
        return "its newest rows are kept in a -wal file beside it, which the box would not share";
    if (is_database && has_journal_beside(path))
        return "a write is unfinished, and the box would not see the -journal file that undoes it";
    if (is_database && is_writable)
        return "each write needs a -journal or -wal file beside it, which the host would not see";
    return NULL;
}

/* Whether the box sees the file in its own folder, as when it is made read-only in a workspace. */
static bool is_in_its_folder(const struct mounts *mounts, const struct mount *file) {
    const struct mount *around = NULL;
    for (const struct mount *mount = mounts->items; mount < mounts->items + mounts->len; mount++)
        if (mount != file && path_below(file->target, mount->target) != NULL &&
            (around == NULL || strlen(mount->target) > strlen(around->target)))
            around = mount;
    return around != NULL && span_is(span_of(path_below(file->source, around->source)),
                                     path_below(file->target, around->target));
}

/* Appends the option that puts the file at the same place in the box, with its folder. */
static void put_folder_option(struct buf *out, const struct mount *file) {
    struct span folder = {file->source, path_parent_len(span_of(file->source))};
    struct span target = {file->target, path_parent_len(span_of(file->target))};
    AUTO_BUF struct buf value = {0};
    buf_add_span(&value, folder);
    /* A box's own "/" and "/tmp" cannot be mounted over. */
    if (!span_equals(folder, target) && target.len > 1 && !span_is(target, "/tmp"))
        buf_printf(&value, ":%.*s", SPAN_ARG(target));
    buf_add_str(&value, file->writable ? ":rw" : "");
    buf_add_str(out, "--mount ");
    shell_word_put(out, buf_str(&value));
}

int file_mount_check(const struct mounts *mounts, struct error *err) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        const char *hazard =
            is_single_file(mount) ? find_hazard(mount->source, mount->writable) : NULL;
        if (hazard == NULL || is_in_its_folder(mounts, mount))
            continue;
        AUTO_BUF struct buf option = {0};
        put_folder_option(&option, mount);
        return error_set(
            err, "refusing to mount the SQLite database %s alone: %s; mount its folder instead: %s",
            mount->source, hazard, buf_str(&option));
    }
    return 0;
}

void file_mount_warn(const struct mounts *mounts) {
    for (size_t i = 0; i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (!mount->writable || mount->is_copy || !is_single_file(mount))
            continue;
        AUTO_BUF struct buf option = {0};
        put_folder_option(&option, mount);
        say("warning: %s is mounted alone, so a program that saves by renaming a new file over it "
            "will fail; to avoid that, mount its folder: %s",
            mount->source, buf_str(&option));
    }
}
