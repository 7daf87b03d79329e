/* A copy of ourselves that runs one server, and speaks MCP to us on a socket. Every rule applies in
 * it unchanged, and it ends its box when we end, however that happens. */
#pragma once

#include "base/lines.h"
#include "loop/stream.h"
#include "mcp/reader.h"
#include "os/self.h"

struct child;

/* What they are given is borrowed. */
struct child_events {
    /* A message, or a line that was refused. */
    void (*message)(struct child *child, const struct mcp_message *message);
    /* A line on its stderr. If NULL, it writes to ours. */
    void (*said)(struct child *child, struct span line);
    /* Comes after all that it wrote. It may be started again from here. */
    void (*ended)(struct child *child, const char *why);
};

struct child {
    /* The owner sets these, and leaves the rest {0}. */
    const struct child_events *events;
    void *context;
    bool mends_utf8;
    int stop_limit_s; /* how long child_stop waits; 0 for 15 s */

    bool is_active; /* `ended` is still to come; keep the child until then */
    int status;     /* once it has ended: what it exited with, or 0 after a signal */

    pid_t pid;             /* 0 once it has been reaped */
    struct stream *socket; /* its stdin and stdout; NULL once either side has hung up */
    struct mcp_reader reader;
    struct stream *errors;
    struct lines error_lines;
    uv_timer_t *reaper; /* runs from the hang-up to the end */
    int64_t deadline;   /* to exit by; after that, to close its stderr by */
    struct error why;
};

/* Reading starts on. The request's `stdio` is ignored. */
int child_start(struct child *child, uv_loop_t *loop, struct self_request request,
                struct error *err);

/* These do nothing for a child that does not run, or has been told to stop. */
void child_send(struct child *child, const struct mcp_message *message);
size_t child_backlog(const struct child *child);
void child_set_reading(struct child *child, bool reading);
/* Hangs up. A child that is still there after `stop_limit_s` is killed. */
void child_stop(struct child *child);
