/* Getting an image can take longer than a client waits for a server. So it is done by a detached
 * worker, which outlives whoever asked; and all who want the same image share one worker. */
#pragma once

#include "base/strv.h"
#include "engine/engine.h"

/* The hidden verb that a worker is started with. */
#define WORKER_VERB "__acquire"

/* Joins the worker that does the work of this name on this engine, or else starts one as
 * `mcp-box __acquire WORDS...`.
 * Shows its progress and returns its outcome. */
int worker_run_shared(const struct engine *engine, const char *name_of_work,
                      const struct strv *words, struct error *err);

typedef int (*worker_task)(const struct strv *words, struct error *err);

/* In the worker: detaches, calls `work`, and logs the outcome. Returns the exit status. */
int worker_main(worker_task work, const struct strv *words);
