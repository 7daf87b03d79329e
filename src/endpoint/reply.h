/* The answer to one HTTP request, as messages: one JSON body, or a stream of server-sent events. */
#pragma once

#include "http/connection.h"
#include "mcp/message.h"

/* {0} is a closed one, which drops what it is given. */
struct reply {
    struct http_connection *connection;
    const char *session_id; /* to tell the client of; borrowed, or NULL */
    bool takes_json;
    bool takes_events;
    bool is_streaming;
    int64_t quiet_since;
};

/* Whether the request's Accept header allows that type. */
bool reply_may_be_json(const struct http_head *head);
bool reply_may_be_events(const struct http_head *head);

/* Writes nothing yet, so that a request whose first message is its response gets plain JSON. */
void reply_open(struct reply *reply, struct http_connection *connection,
                struct http_watcher watcher);
void reply_begin_stream(struct reply *reply);
/* A message that is not the last. It is dropped if the client takes no stream. */
void reply_send(struct reply *reply, struct span line);
/* The last message, or SPAN_NONE for none. The status counts only if nothing was written yet. */
void reply_finish(struct reply *reply, int status, struct span line);
/* Keeps a quiet reply alive through proxies, and finds out a client that has vanished. */
void reply_tick(struct reply *reply);
size_t reply_backlog(const struct reply *reply);

/* Each answers a request at once, with no struct reply. `headers` are whole lines. */
void reply_with_json(struct http_connection *connection, int status, const char *headers,
                     struct span json);
/* The body is an error of our own. `id` may be absent. */
void reply_with_error(struct http_connection *connection, int status, const char *headers,
                      struct span id, const char *text);
