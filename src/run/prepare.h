/* The work before a box starts that can take minutes: waiting for the engine, getting the image,
 * running `cmd:` secrets and taking the first checkpoint. It runs on a worker thread, so that the
 * event loop goes on reading the client. */
#pragma once

#include "audit/recorder.h"
#include "broker/broker.h"
#include "git/session.h"
#include "secret/secrets.h"

/* Fills a spec that is {0}, which the caller frees, also after a failure. */
struct spec_reader {
    int (*read)(const void *context, struct spec *spec, struct error *err);
    const void *context;
};

struct preparation {
    /* The owner sets these. What they point to is borrowed. */
    const struct spec *spec;
    const struct spec_reader *reader; /* if set, the spec is read again, and `spec` follows that */
    bool awaits_engine;

    /* While it is set, the thread owns the members below, and `spec`. */
    bool is_working;
    struct plan plan;
    struct secrets secrets;
    struct redactor redactor;
    struct broker broker;
    struct git_session git;

    struct spec fresh_spec;
    struct tracker *tracker;
    int result;
    struct error error;

    uv_work_t work;
    struct recorder *recorder;
    void (*done)(void *context, const struct error *failure);
    void *context;
};

/* Also opens the recorder, whose `errors` the caller has set. Calls `done` from the loop, with NULL
 * for success. */
void preparation_begin(struct preparation *preparation, uv_loop_t *loop, struct recorder *recorder,
                       void (*done)(void *context, const struct error *failure), void *context);
void preparation_free(struct preparation *preparation);
