/* One of a gateway's servers: a child process that is `mcp-box run`, on a socket. So every rule
 * applies to it unchanged, and it ends its box when we end, however that happens. */
#pragma once

#include "base/lines.h"
#include "loop/stream.h"

struct child;

/* Texts are borrowed. */
struct child_events {
    void (*data)(struct child *child, struct span bytes);
    void (*said)(struct child *child, struct span line); /* on its stderr */
    void (*ended)(struct child *child, const char *why); /* after all that it wrote */
};

/* Set `events` and `context`, and keep it until the loop has ended. It can be started again. */
struct child {
    const struct child_events *events;
    void *context;
    uv_process_t *process; /* NULL unless it runs */
    struct stream *port;   /* its stdin and stdout; NULL once it is told to stop */
    struct stream *errors;
    struct lines error_lines;
    bool is_active; /* `ended` is still to come */
    int64_t stopped_at;
    int64_t exited_at;
    struct error why;
};

int child_start(struct child *child, uv_loop_t *loop, char **argv, struct error *err);
/* Hangs up. */
void child_stop(struct child *child);
/* Call it a few times a second. Kills a child that outstays a hang-up. */
void child_tick(struct child *child);
