/* Records a box's connections and refusals, coalescing a flood, and tells the user of trouble. */
#pragma once

#include "audit/recorder.h"
#include "egress/egress.h"

/* Start with {.recorder = ...}. */
struct netlog {
    struct recorder *recorder;
    struct netlog_memory *memory; /* made at the first attempt */
};

void netlog_add(struct netlog *netlog, const struct attempt *attempt);
/* Call it now and then; it records what has been coalesced, every few seconds or if `now`. */
void netlog_flush(struct netlog *netlog, bool now);
/* Appends, redacted, what has been refused or has failed since a time of uv_hrtime's, as far as the
 * text of the `failure` points to it. */
void netlog_explain(const struct netlog *netlog, uint64_t since_ns, struct span failure,
                    struct buf *note);
void netlog_free(struct netlog *netlog);
