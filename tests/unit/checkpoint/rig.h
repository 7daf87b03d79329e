/* A workspace and a store in the scratch folder, with a tracker standing in for a box. The
 * workspace is the current folder. */
#pragma once

#include "checkpoint/tracker.h"
#include "checkpoint/undo.h"
#include "unit/unit.h"

#define RIG_ID "box-000001"

extern struct rig {
    char workspace[1024];
    struct coverage coverage;
    struct barriers barriers; /* for the next box */
    struct tracker *tracker;
    uint64_t calls;
    struct error err;
    char undo_id[sizeof "undo-3f9a1c"]; /* of the last undo that was carried out */
} rig;

#define assert_ok(result) ck_assert_msg((result) >= 0, "%s", rig.err.text)

/* Makes the workspace, and runs `script` in it. Root becomes an ordinary user first. */
void rig_setup(const char *script);
/* Runs a shell script, which must succeed. Its output is borrowed until the next call. */
const char *rig_sh(const char *script);

void rig_start(const char *id);
/* Runs the script as a call, and returns the JSON that its audit record would get, borrowed. */
const char *rig_call(const char *script);
void rig_begin(void);
const char *rig_end(void);
void rig_stop(void);
/* Ends the box as SIGKILL would. */
void rig_kill(void);

/* A hash of every name, type, mode and content, made without the code under test. */
struct print {
    char hex[65];
};
struct print rig_print(void);
#define assert_print(expected) ck_assert_str_eq(rig_print().hex, (expected).hex)

/* Undoes, unless there are conflicts and no `force`. Returns a line for each conflict and remark,
 * borrowed. */
const char *rig_undo(const char *id, struct selection selection, bool force);
/* The patch, and then the notes; borrowed. */
const char *rig_diff(const char *id, struct selection selection);

#define OWN_STEPS ((struct selection){0})
#define ALL_STEPS ((struct selection){.all = true})
#define ONLY_CALL(number) ((struct selection){.call = (number)})
