/* Notices that nobody wants the box any more, in the ways that reading stdin does not show. */
#pragma once

#include <uv.h>

#include "base/error.h"

#define LIFELINE_TICK_MS 250

struct lifeline_events {
    void (*signalled)(void *context, int signal); /* one that asks us to end */
    void (*resized)(void *context);
    /* The parent has died, or stdout has no reader. It then comes in place of each tick. */
    void (*abandoned)(void *context);
    void (*tick)(void *context);
};

struct lifeline {
    const struct lifeline_events *events;
    void *context;
    pid_t parent;
    uv_timer_t timer;
    uv_async_t signal_async; /* wakes the loop from a signal handler */
    unsigned ticks;
};

/* The caller has set `events`, `context` and `parent`. Call lifeline_close, also after a failure,
 * and keep it until the loop has ended. One is open at a time. */
int lifeline_open(struct lifeline *lifeline, uv_loop_t *loop, struct error *err);
/* A signal that has come but not been passed on takes its usual effect, which may end us. */
void lifeline_close(struct lifeline *lifeline);
