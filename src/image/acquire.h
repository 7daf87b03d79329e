/* Getting an image can take longer than a client waits for a server. So it is done by a detached
 * worker, which outlives whoever asked; and all who want the same image share one worker. */
#pragma once

#include "base/strv.h"
#include "engine/engine.h"

/* The hidden verb that a worker is started with. */
#define ACQUIRE_VERB "__acquire"

/* Joins the acquisition of `tag` on this engine, or starts `mcp-box __acquire WORDS...` for it.
 * Shows its progress and returns its outcome. */
int acquire_shared(const struct engine *engine, const char *tag, const struct strv *words,
                   struct error *err);

typedef int (*acquire_work)(const struct strv *words, struct error *err);

/* In the worker: detaches, calls `work`, and logs the outcome. Returns the exit status. */
int acquire_as_worker(acquire_work work, const struct strv *words);
