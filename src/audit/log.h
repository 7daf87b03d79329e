/* Writes a box's audit log: JSON Lines, each record chained to the one before by SHA-256.
 * The writer holds a lock on the file for as long as it lives. */
#pragma once

#include <sys/types.h>

#include "audit/log_format.h"
#include "base/buf.h"

struct audit_log {
    int fd; /* -1 if there is no log: records are then accepted and dropped */
    char *path;
    const char *id;
    uint64_t sequence;
    struct digest head;
    off_t size;
    uint64_t lost;           /* records that could not be written since the last that could */
    bool is_torn;            /* the file ends in part of a record, which could not be cut off yet */
    struct buf first_record; /* starts the chain again if the file's contents are lost */
    struct digest first_hash;
};

/* Creates the log of the box `id`, which is borrowed. On failure errno is EEXIST if it is taken. */
int audit_open(struct audit_log *log, const char *id, struct error *err);

/* Appends a record whole, or not at all. It is in the kernel's hands on return, so it survives
 * SIGKILL. `fields` is a JSON object, whose members go in the record.
 * A file that was removed, replaced or cut since the last record is first put back, with a warning
 * in it; if that cannot be done, the write fails. */
int audit_write(struct audit_log *log, const char *event, struct span fields, struct error *err);

void audit_close(struct audit_log *log);
