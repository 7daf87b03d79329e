/* The protected paths that changed while a box could write there. Each has a file in the state
 * folder until the user dismisses it, so that `ps` and `doctor` can go on showing it:
 * {"version": 1, "path": PATH, "box": ID, "time": TIME, "change": "appeared" or "changed",
 *  "during_call": BOOL} */
#pragma once

#include "os/jtree.h"

struct alert {
    const char *path; /* on the host */
    const char *box;
    bool is_new;
    bool during_call;
};

/* An earlier alert for the path is kept, unless only this one comes from a call. */
int alerts_raise(const struct alert *alert, struct error *err);
bool alerts_has(const char *path);

/* Those whose paths still exist, as an array for the caller to delete. A file that is damaged, or
 * of a later version, gives a row whose "path" is that file and whose "change" is "unreadable". */
cJSON *alerts_list(struct error *err);
/* Appends what happened to a row's path, as a sentence without the fix. It may hold any bytes. */
void alerts_describe(const cJSON *row, struct buf *out);
/* Appends the fix for it. */
void alerts_advise(const cJSON *row, struct buf *out);

/* Drops the alerts for a tidy path and for all below it, and appends their paths. Those whose
 * paths no longer exist are dropped too, in silence. */
int alerts_dismiss(const char *path, struct strv *dismissed, struct error *err);
