/* Takes a box's checkpoints as its calls begin and end. */
#pragma once

#include "checkpoint/barriers.h"
#include "os/jtree.h"
#include "spec/coverage.h"

struct tracker;

/* Takes the first checkpoint, so call it before the box starts. `workspace` is a real path,
 * `coverage` is borrowed, and `barriers` is taken over. NULL on failure. */
struct tracker *tracker_open(const char *id, const char *workspace, const struct coverage *coverage,
                             struct barriers *barriers, struct error *err);
/* Takes NULL. */
void tracker_close(struct tracker *tracker);

/* The box has other mounts from now on. No call is open. Takes `barriers` over. */
void tracker_set_barriers(struct tracker *tracker, struct barriers *barriers);

/* Appends a line that names some of what the last checkpoint left out, if anything. */
int tracker_describe_left_out(struct tracker *tracker, struct buf *out, struct error *err);

/* Before a call is passed on. If this fails, the call must not be. Numbers only go up. */
int tracker_begin(struct tracker *tracker, uint64_t call, struct error *err);
/* After a call that was begun. Adds what changed to the object `files`: the arrays "added",
 * "changed" and "deleted", and where they apply "not_covered" (those of them that cannot be
 * restored), "omitted" (a count), "left_out" (a count), "shared" (first and last call) and
 * "from_earlier_scan". */
int tracker_end(struct tracker *tracker, cJSON *files, struct error *err);
/* The same report, for a call that stays open. */
int tracker_report(struct tracker *tracker, cJSON *files, struct error *err);

/* The server is being told to end: what changes from here on is its doing. */
int tracker_stopping(struct tracker *tracker, struct error *err);
/* The box has gone. Takes the last checkpoint, and fills `files` for what was in progress: the
 * shutdown, or a call that was never ended. */
int tracker_finish(struct tracker *tracker, cJSON *files, struct error *err);

/* Whether any checkpoint has differed from the one before. */
bool tracker_saw_changes(const struct tracker *tracker);
