#include "audit/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/store.h"
#include "base/file.h"
#include "host/caller.h"
#include "host/path.h"
#include "host/timestamp.h"

struct digest audit_first_link(void) {
    struct digest zeros = {0};
    memset(zeros.hex, '0', sizeof zeros.hex - 1);
    return zeros;
}

/* Under sudo with the caller's own state folder, they have to be able to read it afterwards. */
static int give_to_folder_owner(int fd, const char *path) {
    struct caller caller = caller_identity();
    AUTO_FREE char *folder = path_tidy(path, "..");
    struct stat status;
    if (caller.uid == getuid() || folder == NULL || stat(folder, &status) < 0 ||
        status.st_uid != caller.uid)
        return 0;
    return fchown(fd, caller.uid, caller.gid);
}

int audit_open(struct audit_log *log, const char *id, struct error *err) {
    *log = (struct audit_log){.fd = -1, .id = id, .head = audit_first_link()};
    if ((log->path = store_path(id, true, err)) == NULL) {
        errno = ENOENT;
        return error_wrap(err, "cannot keep an audit log");
    }
    log->fd = open(log->path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (log->fd >= 0 && flock(log->fd, LOCK_EX) == 0 &&
        give_to_folder_owner(log->fd, log->path) == 0)
        return 0;
    error_format_errno(err, "cannot create the audit log %s", log->path);
    audit_close(log);
    return -1;
}

static struct digest compose(const struct audit_log *log, const char *event, struct span fields,
                             struct buf *record) {
    buf_printf(record,
               "{\"v\":%d,\"seq\":%" PRIu64 ",\"time\":\"%s\",\"id\":\"%s\",\"event\":\"%s\",",
               AUDIT_VERSION, log->sequence + 1, timestamp_now().text, log->id, event);
    if (fields.len > 2) {
        buf_add(record, fields.ptr + 1, fields.len - 2);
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
    errno = record->failed ? ENOMEM : EMSGSIZE;
    if (!record->failed && record->len <= AUDIT_RECORD_MAX_BYTES &&
        fd_write_all(log->fd, buf_view(record), 0) == 0)
        return 0;
    int cause = errno;
    log->is_torn = ftruncate(log->fd, log->size) < 0;
    errno = cause;
    return -1;
}

int audit_write(struct audit_log *log, const char *event, struct span fields, struct error *err) {
    if (log->fd < 0)
        return 0;
    AUTO_BUF struct buf record = {0};
    struct digest hash = compose(log, event, fields, &record);
    if (append(log, &record) < 0) {
        log->lost++;
        return error_set(err,
                         "cannot write the audit log %s: %s; make room there (`mcp-box prune` "
                         "removes old logs)",
                         log->path, strerror(errno));
    }
    log->sequence++;
    log->head = hash;
    log->size += (off_t)record.len;
    log->lost = 0;
    return 0;
}

void audit_close(struct audit_log *log) {
    int saved_errno = errno;
    fd_close(&log->fd);
    free(log->path);
    log->path = NULL;
    errno = saved_errno;
}
