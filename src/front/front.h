/* The client's end of a pipe: our stdin, stdout and stderr, the signals that we get, and the one
 * event loop that the whole pipe runs on. The stages of a pipe know none of those. */
#pragma once

#include "front/console.h"
#include "front/lifeline.h"
#include "loop/stderr_writer.h"
#include "mcp/reader.h"

/* Output that waits to be read. Past this much, whoever makes more of it should be paused. */
#define BACKLOG_HIGH_BYTES (256 * KIB)

/* Set either `message` or `bytes`, and `changed`. The others may be NULL. */
struct front_events {
    /* One of the client's messages, or a line that was refused. It is borrowed. */
    void (*message)(void *context, const struct mcp_message *message);
    /* Input for a command, which is not MCP. */
    void (*bytes)(void *context, struct span bytes);
    void (*input_ended)(void *context);
    void (*signalled)(void *context, int signal); /* one that asks us to end */
    void (*resized)(void *context);
    void (*tick)(void *context); /* every LIFELINE_TICK_MS */
    /* Follows each of those (once for all the messages of one read), and comes when a backlog has
     * been written or the client has gone. The owner decides here what to do next. */
    void (*changed)(void *context);
};

struct front {
    /* The owner sets these, and leaves the rest {0}. */
    const struct front_events *events;
    void *context;
    pid_t parent; /* whose end means that the client has gone; 0 for the one that we have now */

    /* The owner uses these. */
    uv_loop_t loop;
    struct stderr_writer errors;
    struct console console; /* only a command's pipe writes to its streams directly */
    bool input_has_ended;
    bool is_abandoned;     /* the client has gone, so output is dropped */
    bool has_write_failed; /* stdout broke for another reason, which has been said */
    int signal;            /* the last that asked us to end, or 0 */
    uint64_t drain_s;      /* how long answers are waited for once input has ended */

    struct lifeline lifeline;
    struct mcp_reader reader;
    bool wants_input;
    bool is_delivering;     /* a message is with the owner */
    size_t own_reply_bytes; /* sent while delivering, and not yet read by the client */
    int64_t drain_deadline;
    bool is_finishing;
    int64_t flushed_at; /* while finishing: when stdout last had a backlog */
    bool is_closed;
};

/* Opens the front, sends a first `changed`, and runs the loop until front_finish has taken effect
 * and the owner has closed all that it put on the loop. One front is open at a time. */
int front_run(struct front *front, struct error *err);

/* Reading starts off. It also pauses by itself for a client that does not read the replies which
 * its own messages drew from us. It never waits for a server's output to be read: a client that
 * writes before it reads would deadlock. */
void front_set_reading(struct front *front, bool reading);
/* Takes the messages for the client. */
struct mcp_sink front_sink(struct front *front);
size_t front_backlog(const struct front *front);

/* Whether input ended `drain_s` ago. Time spent waiting for the client to read does not count. */
bool front_drain_is_over(const struct front *front);
/* Gives the whole of `drain_s` again, from now. */
void front_restart_drain(struct front *front);
/* Whether the client has closed stdin, even if we have not read up to its end. */
bool front_input_has_hung_up(const struct front *front);

/* Closes the front once its output has been read, or at once if the client has gone or a signal has
 * come. No event follows, and the owner writes nothing more. */
void front_finish(struct front *front);
