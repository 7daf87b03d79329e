#include "endpoint/reply.h"

#include "base/clock.h"
#include "base/text.h"
#include "endpoint/post.h"
#include "mcp/own_error.h"

#define KEEP_ALIVE_MS 15000 /* proxies commonly give up after 30 or 60 s of silence */
#define JSON_TYPE "application/json"
#define EVENTS_TYPE "text/event-stream"
#define COMMON_HEADERS "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"

static bool accepts(const struct http_head *head, const char *type, const char *family) {
    return http_header_count(head, "Accept") == 0 || http_header_lists(head, "Accept", type) ||
           http_header_lists(head, "Accept", family) || http_header_lists(head, "Accept", "*/*");
}

bool reply_may_be_json(const struct http_head *head) {
    return accepts(head, JSON_TYPE, "application/*");
}

bool reply_may_be_events(const struct http_head *head) {
    return accepts(head, EVENTS_TYPE, "text/*");
}

void reply_with_json(struct http_connection *connection, int status, const char *headers,
                     struct span json) {
    AUTO_FREE char *all =
        text_format("Content-Type: " JSON_TYPE "\r\n" COMMON_HEADERS "%s", headers);
    http_respond(connection, status, all, json);
}

void reply_with_error(struct http_connection *connection, int status, const char *headers,
                      struct span id, const char *text) {
    AUTO_DRAFT struct mcp_draft error = {0};
    enum mcp_code code = status == 503 ? MCP_INTERNAL_ERROR : MCP_INVALID_REQUEST;
    reply_with_json(connection, status, headers, mcp_write_own_error(&error, id, code, text)->line);
}

void reply_open(struct reply *reply, struct http_connection *connection,
                struct http_watcher watcher) {
    *reply = (struct reply){.connection = connection,
                            .takes_json = reply_may_be_json(&connection->parser.head),
                            .takes_events = reply_may_be_events(&connection->parser.head),
                            .quiet_since = clock_ms()};
    connection->watcher = watcher;
}

static void put_session_header(const struct reply *reply, struct buf *headers) {
    if (reply->session_id != NULL)
        buf_printf(headers, SESSION_HEADER ": %s\r\n", reply->session_id);
}

/* Without X-Accel-Buffering, nginx would hold the events back. */
void reply_begin_stream(struct reply *reply) {
    if (reply->is_streaming || !reply->takes_events)
        return;
    AUTO_BUF struct buf headers = {0};
    buf_add_str(&headers,
                "Content-Type: " EVENTS_TYPE "\r\n" COMMON_HEADERS "X-Accel-Buffering: no\r\n");
    put_session_header(reply, &headers);
    http_stream_begin(reply->connection, buf_str(&headers));
    reply->is_streaming = true;
}

static void write_to_stream(struct reply *reply, struct span bytes) {
    reply_begin_stream(reply);
    http_stream_write(reply->connection, bytes);
    reply->quiet_since = clock_ms();
}

/* A message has no line end inside it, but may have a carriage return around it. */
void reply_send(struct reply *reply, struct span line) {
    if (!reply->takes_events)
        return;
    AUTO_BUF struct buf event = {0};
    buf_add_str(&event, "event: message\ndata: ");
    buf_add_span(&event, text_trim(line));
    buf_add_str(&event, "\n\n");
    write_to_stream(reply, buf_view(&event));
}

static void finish_stream(struct reply *reply, struct span line) {
    reply_begin_stream(reply);
    if (line.ptr != NULL)
        reply_send(reply, line);
    http_stream_end(reply->connection);
}

void reply_finish(struct reply *reply, int status, struct span line) {
    AUTO_BUF struct buf headers = {0};
    if (reply->connection == NULL)
        return;
    put_session_header(reply, &headers);
    if (!reply->is_streaming && line.ptr != NULL && (reply->takes_json || status != 200))
        reply_with_json(reply->connection, status, buf_str(&headers), line);
    else if (reply->takes_events)
        finish_stream(reply, line);
    else
        http_respond(reply->connection, 202, "", SPAN_NONE);
    *reply = (struct reply){0};
}

void reply_tick(struct reply *reply) {
    if (reply->takes_events && clock_ms() - reply->quiet_since > KEEP_ALIVE_MS)
        write_to_stream(reply, span_of(":\n\n"));
}

size_t reply_backlog(const struct reply *reply) {
    return reply->connection != NULL ? http_backlog(reply->connection) : 0;
}
