/* What `diff` and `undo` share. */
#pragma once

#include "checkpoint/history.h"
#include "cli/verb.h"
#include "os/jtree.h"

#define FLAG_CALL                                                                                  \
    { "call", "N", "Only this call, as `logs` numbers it", 0 }
#define FLAG_ALL_STEPS                                                                             \
    { "all", NULL, "Include what changed while no call was open", 0 }

/* Reads those two flags. A failure is one of usage. */
int review_selection(const struct invocation *call, struct selection *selection, struct error *err);

/* The ID, of a box or an undo with checkpoints, that the operand starts; borrowed from `ids`. */
const char *review_id(const struct invocation *call, struct strv *ids, struct error *err);

/* Says the notes, and what the checkpoints leave out. */
void review_say(const struct history *history);
/* The same as a JSON object, with the box's ID and workspace. */
cJSON *review_document(const struct history *history);
/* Adds an object with this "path" to an array, and returns it. */
cJSON *review_add_path(cJSON *array, const char *path);
