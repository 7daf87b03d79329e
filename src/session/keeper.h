/* A session's checkpoints: whether it has any, and what the user and the audit log are told. Each
 * function but keeper_open takes a NULL tracker, and then does nothing. */
#pragma once

#include "checkpoint/tracker.h"
#include "sandbox/plan.h"
#include "session/chatter.h"

/* Before the box starts. Leaves *tracker NULL if there is nothing to record. */
int keeper_open(const struct plan *plan, struct tracker **tracker, struct error *err);

/* Before the box starts again, with the plan's new mounts. It fails only for lack of memory. */
int keeper_mounts_changed(struct tracker *tracker, const struct plan *plan, struct error *err);

/* If this fails, the call must not be made. */
int keeper_call_begins(struct tracker *tracker, uint64_t call, struct error *err);
/* The server is being told to end. */
void keeper_stopping(struct tracker *tracker);

/* Each appends a member to the open JSON object in `fields`: "files", or "checkpoint_error". */
void keeper_call_ends(struct tracker *tracker, struct chatter *chatter, struct buf *fields);
void keeper_call_goes_on(struct tracker *tracker, struct chatter *chatter, struct buf *fields);
void keeper_exit(struct tracker *tracker, const char *id, struct chatter *chatter,
                 struct buf *fields);
