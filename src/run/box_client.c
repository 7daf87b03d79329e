#include "run/box_client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "mcp/own_error.h"
#include "os/env.h"
#include "run/session.h"
#include "wire/status.h"

#define LEGACY_VERSION "2025-11-25"
#define MODERN_VERSION "2026-07-28"
#define CLIENT_INFO "{\"name\":\"mcp-box\",\"version\":\"" MCP_BOX_VERSION "\"}"
#define CALL_DEFAULT_S 3600 /* the first answer may wait for an image to be built */
#define CALL_MAX_S 86400
#define AFTER_ERROR_MS 10000 /* to wait for an answer after an error with no id */
#define TIMEOUT_SETTING "MCP_BOX_CALL_TIMEOUT"
#define PAGES_MAX 1000

static int lose_server(struct box_client *client, struct error *err) {
    client->box_failed = true;
    return error_set(err, "the server ended without an answer");
}

static int send_line(struct box_client *client, struct buf *line, struct error *err) {
    buf_add_char(line, '\n');
    if (buf_check(line, err) < 0)
        return -1;
    return fd_write_all(client->fd, buf_view(line), -1) < 0 ? lose_server(client, err) : 0;
}

static int receive(struct box_client *client, int64_t deadline, struct error *err) {
    int ready =
        poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, clock_left_ms(deadline));
    if (ready == 0)
        return error_set(err, "the server has not answered; " TIMEOUT_SETTING " sets how many "
                              "seconds to wait");
    char bytes[64 * KIB];
    ssize_t count = ready > 0 ? read(client->fd, bytes, sizeof bytes) : -1;
    if (count > 0)
        return queue_add(&client->received, (struct span){bytes, (size_t)count}) < 0
                   ? error_no_memory(err)
                   : 0;
    return count == 0 || errno != EINTR ? lose_server(client, err) : 0;
}

/* The line stays in the queue's memory until the next call drops it. */
static int next_message(struct box_client *client, int64_t deadline, struct message *message,
                        struct error *err) {
    for (;;) {
        queue_drop(&client->received, client->taken);
        struct span input = queue_view(&client->received);
        struct span line;
        enum line_kind kind = lines_next(&client->lines, &input, &line);
        client->taken = queue_len(&client->received) - input.len;
        if (kind == LINE_WHOLE && message_parse(line, message, err) == 0)
            return 0;
        if (kind == LINE_NONE && receive(client, deadline, err) < 0)
            return -1;
    }
}

static int answer_server(struct box_client *client, const struct message *request,
                         struct error *err) {
    AUTO_BUF struct buf line = {0};
    if (strcmp(request->method, "ping") == 0)
        buf_printf(&line, "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"result\":{}}", SPAN_ARG(request->id));
    else
        message_put_error(&line, request->id, RPC_METHOD_NOT_FOUND, "this client cannot do that");
    return send_line(client, &line, err);
}

static bool answers_last_request(const struct box_client *client, const struct message *message) {
    int64_t id = 0;
    return message->kind == MESSAGE_RESPONSE && json_int(message->id, &id) && id == client->last_id;
}

/* An error with no id may be all that will come for a request which the server could not read.
 * "Method not found" is how some servers answer a notification. */
static bool may_be_all_that_comes(const struct message *message) {
    int64_t code = 0;
    (void)json_int(json_get(message->error, "code"), &code);
    return message->kind == MESSAGE_RESPONSE && message->id.ptr == NULL &&
           code != RPC_METHOD_NOT_FOUND;
}

/* The relay has labelled a server's error that begins as ours do. */
static int take_error(struct box_client *client, struct span error, struct error *err) {
    AUTO_BUF struct buf text = {0};
    json_string(json_get(error, "message"), &text);
    bool is_ours = span_starts(buf_view(&text), MESSAGE_OWN_PREFIX);
    client->was_refused = !is_ours;
    client->box_failed = is_ours && span_is(json_get(error, "code"), "-32603");
    if (is_ours)
        return error_set(err, "%s", buf_str(&text) + strlen(MESSAGE_OWN_PREFIX));
    bool has_label = span_starts(buf_view(&text), MCP_SERVER_LABEL);
    return error_set(err, "%s%s", has_label ? "" : MCP_SERVER_LABEL, buf_str(&text));
}

static int await_result(struct box_client *client, struct span *result, struct error *err) {
    uint64_t limit_s = CALL_DEFAULT_S;
    if (env_number(TIMEOUT_SETTING, CALL_MAX_S, &limit_s, err) < 0)
        return -1;
    int64_t deadline =
        clock_ms() + 1000 * (client->limit_s > 0 ? client->limit_s : (int64_t)limit_s);
    struct message message;
    do {
        if (next_message(client, deadline, &message, err) < 0)
            return -1;
        if (message.kind == MESSAGE_REQUEST && answer_server(client, &message, err) < 0)
            return -1;
        if (may_be_all_that_comes(&message) && env_get(TIMEOUT_SETTING) == NULL &&
            clock_left_ms(deadline) > AFTER_ERROR_MS)
            deadline = clock_ms() + AFTER_ERROR_MS;
    } while (!answers_last_request(client, &message));
    *result = message.result;
    return message.result.ptr != NULL ? 0 : take_error(client, message.error, err);
}

int box_client_request(struct box_client *client, const char *method, struct span members,
                       struct span *result, struct error *err) {
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "{\"jsonrpc\":\"2.0\",\"id\":%d,\"method\":\"%s\",\"params\":{",
               ++client->last_id, method);
    buf_add_span(&line, members);
    if (client->is_modern)
        buf_printf(&line,
                   "%s\"_meta\":{\"" META_PREFIX "protocolVersion\":\"" MODERN_VERSION "\","
                   "\"" META_PREFIX "clientCapabilities\":%s,"
                   "\"" META_PREFIX "clientInfo\":" CLIENT_INFO "}",
                   members.len > 0 ? "," : "", client->capabilities);
    buf_add_str(&line, "}}");
    return send_line(client, &line, err) < 0 ? -1 : await_result(client, result, err);
}

/* The legacy handshake comes first, because some legacy servers exit on the modern probe. */
static int shake_hands(struct box_client *client, struct error *err) {
    AUTO_BUF struct buf offer = {0};
    buf_printf(&offer,
               "\"protocolVersion\":\"" LEGACY_VERSION
               "\",\"capabilities\":%s,\"clientInfo\":" CLIENT_INFO,
               client->capabilities);
    struct span result = SPAN_NONE;
    if (!client->is_modern &&
        box_client_request(client, "initialize", buf_view(&offer), &result, err) < 0) {
        if (!client->was_refused)
            return -1;
        client->is_modern = true;
    }
    if (client->is_modern &&
        box_client_request(client, "server/discover", SPAN_NONE, &result, err) < 0)
        return -1;
    buf_add_span(&client->greeting, result);
    if (client->is_modern || client->greeting.failed)
        return buf_check(&client->greeting, err);
    AUTO_BUF struct buf line = {0};
    buf_add_str(&line, "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}");
    return send_line(client, &line, err);
}

static _Noreturn void become_server(int ends[2], const struct spec *spec) {
    if (dup2(ends[1], STDIN_FILENO) < 0 || dup2(ends[1], STDOUT_FILENO) < 0)
        _exit(STATUS_OWN_FAILURE);
    fd_close(&ends[0]);
    fd_close(&ends[1]);
    exit(session_run(&(struct session_options){.spec = spec, .parent = getppid()}));
}

int box_client_open(struct box_client *client, const struct spec *spec, struct error *err) {
    client->fd = -1;
    client->lines.max_bytes = 2 * MESSAGE_MAX_BYTES;
    if (client->capabilities == NULL)
        client->capabilities = "{}";
    if (spec->is_command)
        return error_set(err, "the words after -- are a command, not a server; use `mcp-box run`");
    int ends[2];
    if (fflush(NULL) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return error_errno(err, "cannot start the server");
    if ((client->child = fork()) == 0)
        become_server(ends, spec);
    client->fd = ends[0];
    fd_close(&ends[1]);
    if (client->child > 0)
        return shake_hands(client, err);
    fd_close(&client->fd);
    return error_errno(err, "cannot start the server");
}

int box_client_list_tools(struct box_client *client, struct buf *tools, struct error *err) {
    AUTO_BUF struct buf cursor = {0};
    size_t count = 0;
    buf_add_char(tools, '[');
    for (int page = 0; page < PAGES_MAX && tools->len < MESSAGE_MAX_BYTES; page++) {
        struct span result;
        struct span tool;
        if (box_client_request(client, "tools/list", buf_view(&cursor), &result, err) < 0)
            return -1;
        for (struct json_cursor at = json_items(json_get(result, "tools"));
             json_next_item(&at, &tool);)
            buf_printf(tools, "%s%.*s", count++ > 0 ? "," : "", SPAN_ARG(tool));
        struct span next = message_next_cursor(result);
        if (next.ptr == NULL) {
            buf_add_char(tools, ']');
            return buf_check(tools, err);
        }
        buf_clear(&cursor);
        buf_printf(&cursor, "\"cursor\":%.*s", SPAN_ARG(next));
    }
    return error_set(err, "the server's list of tools does not end");
}

/* The child sees the hang-up, and ends the box within its own limit. Returns its exit status. */
static int hang_up(struct box_client *client) {
    int status = 0;
    if (client->child <= 0)
        return 0;
    fd_close(&client->fd);
    while (waitpid(client->child, &status, 0) < 0 && errno == EINTR)
        continue;
    client->child = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

bool box_client_explained(struct box_client *client) {
    return hang_up(client) != 0 && client->box_failed;
}

void box_client_close(struct box_client *client) {
    hang_up(client);
    buf_free(&client->greeting);
    queue_free(&client->received);
    lines_free(&client->lines);
}
