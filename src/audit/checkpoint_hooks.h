/* A box's checkpoints: whether it has any, and what the user and the audit log are told. Each
 * function but checkpoint_hooks_open takes a NULL tracker, and then does nothing. */
#pragma once

#include "box/plan.h"
#include "checkpoint/tracker.h"
#include "loop/stderr_writer.h"

/* Before the box starts. Leaves *tracker NULL if there is nothing to record. */
int checkpoint_hooks_open(const struct plan *plan, struct tracker **tracker, struct error *err);

/* Before the box starts again, with the plan's new mounts. */
void checkpoint_hooks_mounts_changed(struct tracker *tracker, const struct plan *plan);

/* If this fails, the call must not be made. */
int checkpoint_hooks_call_begins(struct tracker *tracker, uint64_t call, struct error *err);
/* The server is being told to end. */
void checkpoint_hooks_stopping(struct tracker *tracker);

/* Each appends a member to the open JSON object in `fields`: "files", or "checkpoint_error". */
void checkpoint_hooks_call_ends(struct tracker *tracker, struct stderr_writer *errors,
                                struct buf *fields);
void checkpoint_hooks_call_goes_on(struct tracker *tracker, struct stderr_writer *errors,
                                   struct buf *fields);
void checkpoint_hooks_exit(struct tracker *tracker, const char *id, struct stderr_writer *errors,
                           struct buf *fields);
