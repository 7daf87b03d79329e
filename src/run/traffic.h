/* Carries bytes between the console and the box: an MCP server's through the relay, a command's
 * untouched. Each direction is slowed to the pace of its reader. */
#pragma once

#include "audit/limit_warnings.h"
#include "audit/netlog.h"
#include "audit/recorder.h"
#include "box/channel.h"
#include "box/plan.h"
#include "front/console.h"
#include "lazy/standin.h"
#include "loop/stderr_writer.h"
#include "mcp/reader.h"
#include "relay/relay.h"
#include "run/path_watch.h"
#include "secret/secrets.h"

struct traffic {
    struct plan *plan;
    struct console *console;
    struct channel *channel; /* NULL unless the server runs */
    struct standin *standin; /* may be NULL */
    struct relay *relay;
    struct mcp_reader readers[2]; /* by the side that they read */
    struct stderr_writer stderr_writer;
    struct recorder recorder;
    struct egress egress;
    struct netlog netlog;
    struct limit_warnings limit_warnings;
    struct path_watch paths;
    struct secrets secrets;
    struct redactor redactor;
    struct redact_stream errors;
    struct redact_stream strays;
    const char *closed_stream; /* "stdin" or "stdout", once the server has closed one */
    bool input_ended;
    bool input_has_hung_up; /* so what is left of it fits a pipe */
    bool has_explained_read_only;
    bool has_explained_long_line;
    enum relay_side feeding;
    size_t refused_bytes; /* of replies to the client that we made and it has not read */
    /* Called when a reply has gone out or a backlog has drained. */
    void (*progressed)(void *context);
    void *context;
};

/* The caller has set `plan`, `console`, `standin`, `progressed` and `context`. Fetches the secrets
 * and opens the audit log. Call traffic_free, also after a failure. */
int traffic_open(struct traffic *traffic, struct error *err);
void traffic_connect(struct traffic *traffic, uv_loop_t *loop, struct channel *channel);
/* For the box's frames about the network, its limits and its mounts. */
int traffic_take_frame(struct traffic *traffic, const struct frame *frame, struct error *err);

/* For the console's events. */
void traffic_take_input(struct traffic *traffic, struct span bytes);
void traffic_end_input(struct traffic *traffic);
void traffic_resume(struct traffic *traffic);

/* Several times a second. */
void traffic_tick(struct traffic *traffic);

/* Whether a stand-in holds the client's requests until a new server has had the handshake. */
bool traffic_is_waking(const struct traffic *traffic);
/* Whether it holds them because this box has to be replaced, for a protected path's sake. */
bool traffic_is_paused(const struct traffic *traffic);
bool traffic_holds_requests(const struct traffic *traffic);
/* Whether the client still waits for a reply, or the box has yet to take all input. */
bool traffic_is_busy(const struct traffic *traffic);

/* The box has ended, and the session goes on with another. Requests that it had not answered fail;
 * those that are held wait for the next box. */
void traffic_change_box(struct traffic *traffic);
/* The last box has ended; requests that are still open fail. `stopped_by` is as in recorder_exit.
 */
void traffic_disconnect(struct traffic *traffic, const struct box_end *end, const char *stopped_by);
void traffic_free(struct traffic *traffic);
