#include "audit/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/log_folder.h"
#include "base/file.h"
#include "base/text.h"
#include "os/caller.h"
#include "os/path.h"
#include "os/timestamp.h"

#define COPY_BYTES (32 * KIB)

/* Under sudo with the caller's own state folder, the caller has to be able to read the log. */
static int give_to_folder_owner(int fd, const char *path) {
    struct caller caller = caller_identity();
    AUTO_FREE char *folder = path_tidy(path, "..");
    struct stat status;
    if (caller.uid == getuid() || stat(folder, &status) < 0 || status.st_uid != caller.uid)
        return 0;
    return fchown(fd, caller.uid, caller.gid);
}

/* The lock is how others know that the log's writer is alive. */
static int claim(int fd, const char *path) {
    return flock(fd, LOCK_EX) < 0 ? -1 : give_to_folder_owner(fd, path);
}

int audit_open(struct audit_log *log, const char *id, struct error *err) {
    *log = (struct audit_log){.fd = -1, .id = id, .head = audit_first_link()};
    if ((log->path = log_folder_path(id, true, err)) == NULL) {
        errno = ENOENT;
        return error_wrap(err, "cannot keep an audit log");
    }
    log->fd = open(log->path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (log->fd >= 0 && claim(log->fd, log->path) == 0)
        return 0;
    error_format_errno(err, "cannot create the audit log %s", log->path);
    audit_close(log);
    return -1;
}

/* Appends the next record's line, with the members of the object `fields`, and returns its hash. */
static struct digest compose(const struct audit_log *log, const char *event, struct span fields,
                             struct buf *record) {
    buf_printf(record,
               "{\"v\":%d,\"seq\":%" PRIu64 ",\"time\":\"%s\",\"id\":\"%s\",\"event\":\"%s\",",
               AUDIT_VERSION, log->sequence + 1, timestamp_now().text, log->id, event);
    if (fields.len > strlen("{}")) {
        buf_add_span(record, span_between(fields.ptr + 1, span_end(fields) - 1));
        buf_add_char(record, ',');
    }
    if (log->lost > 0)
        buf_printf(record, "\"lost\":%" PRIu64 ",", log->lost);
    buf_printf(record, "\"prev\":\"%s\"", log->head.hex);
    struct digest hash = sha256_of(buf_view(record));
    buf_printf(record, AUDIT_HASH_KEY "%s\"}\n", hash.hex);
    return hash;
}

/* Half a record would break the chain for all that follow, so it is taken back. */
static int append(struct audit_log *log, const struct buf *record) {
    if (log->is_torn && ftruncate(log->fd, log->size) < 0)
        return -1;
    log->is_torn = false;
    errno = EMSGSIZE;
    if (!record->failed && record->len <= AUDIT_RECORD_MAX_BYTES &&
        fd_write_all(log->fd, buf_view(record), 0) == 0)
        return 0;
    int cause = errno;
    log->is_torn = ftruncate(log->fd, log->size) < 0;
    errno = cause;
    return -1;
}

static int explain_errno(struct error *err) {
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return error_set(err, "%s%s", strerror(errno),
                     is_full ? "; make room there (`mcp-box prune` removes old logs)" : "");
}

/* -1 with errno. */
static int add_record(struct audit_log *log, const char *event, struct span fields) {
    AUTO_BUF struct buf record = {0};
    struct digest hash = compose(log, event, fields, &record);
    if (append(log, &record) < 0)
        return -1;
    if (log->sequence == 0) {
        buf_add_span(&log->first_record, buf_view(&record));
        log->first_hash = hash;
    }
    log->sequence++;
    log->head = hash;
    log->size += (off_t)record.len;
    log->lost = 0;
    return 0;
}

static bool has_our_size(const struct audit_log *log, const struct stat *file) {
    return file->st_size == log->size || (log->is_torn && file->st_size > log->size);
}

static bool is_at_its_path(const struct audit_log *log, const struct stat *file) {
    struct stat named;
    return stat(log->path, &named) == 0 && named.st_dev == file->st_dev &&
           named.st_ino == file->st_ino;
}

/* An open file can still be read after it has been removed. */
static int copy_records(const struct audit_log *log, struct audit_log *copy) {
    char bytes[COPY_BYTES];
    for (off_t at = 0; at < log->size;) {
        errno = EIO;
        ssize_t count = pread(log->fd, bytes, min_size(sizeof bytes, (size_t)(log->size - at)), at);
        if (count <= 0 || fd_write_all(copy->fd, (struct span){bytes, (size_t)count}, 0) < 0)
            return -1;
        at += count;
    }
    return add_record(copy, "warning",
                      span_of("{\"text\":\"this log was removed or replaced while the box ran; "
                              "all of its records were written again\"}"));
}

static int restart_chain(const struct audit_log *log, struct audit_log *copy) {
    AUTO_FREE char *fields =
        text_format("{\"text\":\"this log was cut or changed while the box ran, so its chain "
                    "starts again; it had %" PRIu64 " records, with the head %s\"}",
                    log->sequence, log->head.hex);
    if (fd_write_all(copy->fd, buf_view(&log->first_record), 0) < 0)
        return -1;
    copy->sequence = 1;
    copy->head = log->first_hash;
    copy->size = (off_t)log->first_record.len;
    return add_record(copy, "warning", span_of(fields));
}

/* What somebody else put in the log's place is not ours to destroy. */
static int move_aside(const struct audit_log *log) {
    struct stat status;
    if (lstat(log->path, &status) < 0 || status.st_size == 0)
        return 0;
    AUTO_FREE char *aside = text_format("%s.found-%" PRId64, log->path, timestamp_now_ms());
    return rename(log->path, aside);
}

/* Fills the file `draft`, which `copy` has open, and moves it to the log's path. -1 with errno. */
static int fill_and_move(const struct audit_log *log, struct audit_log *copy, const char *draft,
                         bool has_records) {
    if (claim(copy->fd, log->path) < 0)
        return -1;
    if ((has_records ? copy_records(log, copy) : restart_chain(log, copy)) < 0)
        return -1;
    if (move_aside(log) < 0)
        return -1;
    return rename(draft, log->path);
}

/* Makes a new file at the log's path, in one step, and goes on in that. */
static int put_back(struct audit_log *log, bool has_records, struct error *err) {
    AUTO_FREE char *path = log_folder_path(log->id, true, err);
    if (path == NULL)
        return -1;
    AUTO_FREE char *draft = text_format("%s.XXXXXX", path);
    struct audit_log copy = *log;
    copy.is_torn = false;
    if ((copy.fd = mkostemp(draft, O_APPEND | O_CLOEXEC)) < 0)
        return explain_errno(err);
    if (fill_and_move(log, &copy, draft, has_records) < 0) {
        explain_errno(err);
        fd_close(&copy.fd);
        unlink(draft);
        return -1;
    }
    fd_close(&log->fd);
    *log = copy;
    return 0;
}

/* Writing to a file that has been removed would succeed, and record nothing. */
static int keep_in_place(struct audit_log *log, struct error *err) {
    struct stat file;
    if (log->sequence == 0)
        return 0;
    if (fstat(log->fd, &file) < 0)
        return explain_errno(err);
    bool has_records = has_our_size(log, &file);
    return has_records && is_at_its_path(log, &file) ? 0 : put_back(log, has_records, err);
}

int audit_write(struct audit_log *log, const char *event, struct span fields, struct error *err) {
    if (log->fd < 0)
        return 0;
    if (keep_in_place(log, err) == 0) {
        if (add_record(log, event, fields) == 0)
            return 0;
        explain_errno(err);
    }
    log->lost++;
    return error_wrap(err, "cannot write the audit log %s", log->path);
}

void audit_close(struct audit_log *log) {
    int saved_errno = errno;
    fd_close(&log->fd);
    buf_free(&log->first_record);
    free(log->path);
    log->path = NULL;
    errno = saved_errno;
}
