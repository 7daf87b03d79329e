/* Tells the user, the log and the model of the limits that a box runs into. */
#pragma once

#include "audit/recorder.h"

/* Start with {.recorder = ...}. */
struct limit_warnings {
    struct recorder *recorder;
    uint64_t met_ns[LIMIT_KINDS]; /* when last, by uv_hrtime; 0 for never */
};

/* `bits` is a FRAME_LIMIT_HIT's. A limit is announced again only after a quiet minute. */
void limit_warnings_raise(struct limit_warnings *warnings, uint32_t bits);
/* Appends a line for each limit that has been met since a time of uv_hrtime's. */
void limit_warnings_explain(const struct limit_warnings *warnings, uint64_t since_ns,
                            struct buf *note);
