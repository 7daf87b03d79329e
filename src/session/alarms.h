/* Tells the user, the log and the model of the limits that a box runs into. */
#pragma once

#include "session/recorder.h"

/* Start with {.recorder = ...}. */
struct alarms {
    struct recorder *recorder;
    uint64_t met_ns[STRAIN_KINDS]; /* when last, by uv_hrtime; 0 for never */
};

/* `bits` is a FRAME_STRAIN's. A limit is announced again only after a quiet minute. */
void alarms_raise(struct alarms *alarms, uint32_t bits);
/* Appends a line for each limit that has been met since a time of uv_hrtime's. */
void alarms_explain(const struct alarms *alarms, uint64_t since_ns, struct buf *note);
