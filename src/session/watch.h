/* Notices that nobody wants the box any more, in the ways that reading stdin does not show. */
#pragma once

#include <uv.h>

#include "base/error.h"

#define WATCH_TICK_MS 250
#define WATCH_SIGNAL_COUNT 5

/* `resized` and `tick` may be NULL. */
struct watch_events {
    void (*signalled)(void *context, int signal); /* one that asks us to end */
    void (*resized)(void *context);
    /* The parent has died, or stdout has no reader. Repeats. */
    void (*abandoned)(void *context);
    void (*tick)(void *context);
};

struct watch {
    const struct watch_events *events;
    void *context;
    pid_t parent;
    uv_timer_t timer;
    uv_signal_t signals[WATCH_SIGNAL_COUNT];
    size_t signal_count;
    unsigned ticks;
};

int watch_begin_loop(uv_loop_t *loop, struct error *err);
/* Runs it until all on it has been closed, and frees it. */
void watch_run_loop(uv_loop_t *loop);

/* The caller has set `events`, `context` and `parent`. Call watch_close, also after a failure, and
 * keep the watch until the loop has ended. */
int watch_open(struct watch *watch, uv_loop_t *loop, struct error *err);
void watch_close(struct watch *watch);
