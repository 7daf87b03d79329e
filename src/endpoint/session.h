/* One child process, which runs the server or the gateway on stdio, and the HTTP requests that wait
 * for it. It is one caller's: either a legacy client's session, or all of that caller's modern
 * requests. What the child says can reach only a connection that is listed here. */
#pragma once

#include "endpoint/callers.h"
#include "endpoint/reply.h"
#include "loop/child.h"
#include "loop/stderr_writer.h"
#include "mcp/pending.h"
#include "remote/mirror.h"

struct session;

/* A request that the child has not answered. */
struct call {
    struct session *session;
    struct mcp_open_request *request; /* under the id that the child knows */
    struct reply reply;
    struct mcp_id client_id;
    struct mcp_id progress_token; /* the client's */
    bool wants_logs;
};

/* What differs between the eras. */
struct session_era {
    /* Takes a message of the child's. */
    void (*route)(struct session *session, const struct mcp_message *message);
    /* The client has hung up on a call, which is freed next. */
    void (*abandoned)(struct call *call);
};

struct session {
    /* The owner sets these, and leaves the rest {0}. */
    const struct session_era *era;
    struct endpoint_caller caller;
    char *id;    /* NULL for modern requests. This and the label are freed with the session */
    char *label; /* begins each line of its stderr */
    struct stderr_writer *errors;
    struct session *next;

    struct child child;     /* the session may be freed once that is not active */
    struct error last_said; /* by the child itself, on its stderr */
    struct mcp_pending calls;
    int64_t used_at;
    bool has_ended;
    bool is_paused;

    /* Only in the legacy era. */
    struct mcp_id revision; /* that the server chose */
    struct reply listener;  /* the client's GET */
    struct queue held;      /* lines that wait for a stream to go on */

    /* Only in the modern era. */
    struct mirror mirror; /* of the tools that have been listed */
    int64_t last_id;
    int64_t logs_withheld_until;
};

int session_start(struct session *session, uv_loop_t *loop, struct self_request request,
                  struct error *err);
/* Fails its calls, closes its streams, and stops the child. */
void session_end(struct session *session, const char *why);
/* Ends it if it has had no request open for `idle_ms`. Call it a few times a second. */
void session_tick(struct session *session, int64_t idle_ms);
void session_destroy(struct session *session);

/* For the eras. */

/* Notes a request, which the child will know by `id`. NULL if it has been refused instead. */
struct call *session_open_call(struct session *session, struct http_connection *connection,
                               const struct mcp_message *request, struct span id);
/* NULL if there is none. */
struct call *session_find_call(const struct session *session, struct span id);
/* As reply_finish. The call is freed. */
void session_finish_call(struct call *call, int status, struct span line);
/* As reply_send. The child is not read while a client is behind. */
void session_send(struct session *session, struct reply *reply, struct span line);
/* Answers a request of the child's with an error of ours, unless the child has stopped reading. */
void session_refuse_request(struct session *session, const struct mcp_message *request,
                            enum mcp_code code, const char *why);
/* Makes a GET the session's listener, in place of any earlier one. */
void session_open_listener(struct session *session, struct http_connection *connection);
