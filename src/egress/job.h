/* Blocking work on a thread of its own, so that one slow resolver or peer delays no other. Unlike
 * work in libuv's pool, it does not keep the process from ending. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct job;

struct job_ops {
    void (*work)(void *data); /* on the thread */
    /* Once, from the loop, and the job is then gone. Unless `has_worked`, the thread may still be
     * using the data. */
    void (*done)(void *data, bool has_worked);
    void (*release)(void *data); /* last, on either thread; also if the job does not start */
};

/* NULL on failure. */
struct job *job_start(uv_loop_t *loop, const struct job_ops *ops, void *data, struct error *err);
/* `done` will not be called. The thread runs on until its work returns. */
void job_cancel(struct job *job);
