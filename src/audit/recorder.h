/* Turns what happens in a box into audit records, redacted and bounded. */
#pragma once

#include "audit/checkpoint_hooks.h"
#include "audit/log.h"
#include "box/box.h"
#include "checkpoint/tasks.h"
#include "loop/stderr_writer.h"
#include "mcp/message.h"
#include "secret/redact.h"

struct recorder {
    struct plan *plan;
    const struct redactor *redactor;
    struct stderr_writer *errors; /* for warnings */
    struct audit_log log;
    struct tracker *tracker; /* NULL without checkpoints */
    struct tasks *tasks;     /* whose checkpoints are open; NULL until there is one */
    uint64_t task_call;      /* whose answer, the next message, names a task; or 0 */
    int64_t started_ms;
    uint64_t calls;
    struct buf stderr_line;
    struct strv typed_secrets; /* written into the command line; redacted in stderr records */
    size_t box_text_bytes;     /* of records that the box can cause at will */
};

/* The caller has set the first three members, and `log.fd` to -1. Opens the log, which may give
 * the plan another ID, and writes the start. */
int recorder_open(struct recorder *recorder, struct error *err);

/* Records a call, whose number is then `calls`. If that fails, the call must not be made. */
int recorder_call_begins(struct recorder *recorder, const char *tool, struct span arguments,
                         struct error *err);

struct ended_call {
    uint64_t number;
    const char *tool;
    const char *outcome;
    uint64_t took_ns;
    bool goes_on; /* it is about to be answered with a task */
};

void recorder_call_ends(struct recorder *recorder, const struct ended_call *call);
/* Takes each of the server's messages before the client does. A call that was answered with a task
 * has its checkpoint when one of them shows that the task has ended. */
void recorder_follow_tasks(struct recorder *recorder, const struct mcp_message *message);

/* Says and records that a message was not passed on. The arguments are those of the relay's hook.
 */
void recorder_denied(struct recorder *recorder, bool is_from_box, const char *kind,
                     const char *name, const char *rule);
/* Text from the server's stderr, already redacted. */
void recorder_stderr(struct recorder *recorder, struct span text);
/* Says it on stderr, and records it. */
void recorder_warn(struct recorder *recorder, struct span text);
/* Any other record; `fields` is a JSON object. */
int recorder_write(struct recorder *recorder, const char *event, const struct buf *fields,
                   struct error *err);

/* `stopped_by` is NULL if the server ended by itself. */
void recorder_exit(struct recorder *recorder, const struct box_end *end, const char *stopped_by);
void recorder_close(struct recorder *recorder);
