#include "unit/servers/driver.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/utf8.h"
#include "servers/core/arguments.h"

static struct span restore_quotes(struct buf *json) {
    for (size_t i = 0; i < json->len; i++)
        if (json->data[i] == '`')
            json->data[i] = '"';
    return buf_view(json);
}

const char *quoted(const char *json) {
    static struct buf text;
    buf_clear(&text);
    buf_add_str(&text, json);
    return restore_quotes(&text).ptr;
}

enum builtin_action decide_line(const struct builtin_server *server, struct span line,
                                struct builtin_request *request, struct mcp_draft *reply) {
    static struct mcp_reader reader = PROTOCOL_READER;
    struct span newline = span_of("\n");
    struct mcp_message message;
    ck_assert(!mcp_read(&reader, &line, &message));
    if (!mcp_read(&reader, &newline, &message))
        return ACTION_IGNORE;
    return protocol_decide(server, &message, request, reply);
}

static struct answer read_answer(struct span reply) {
    static struct buf text;
    struct error err;
    struct span message;
    struct span part;
    ck_assert(utf8_is_valid(reply));
    ck_assert_msg(json_parse(reply, &message, &err) == 0, "%s", err.text);
    struct span result = json_get(message, "result");
    struct json_cursor content = json_items(json_get(result, "content"));
    buf_clear(&text);
    ck_assert(json_next_item(&content, &part) && json_string(json_get(part, "text"), &text));
    return (struct answer){buf_str(&text), json_get(result, "structuredContent"),
                           json_is_true(json_get(result, "isError"))};
}

struct answer call_tool(const struct builtin_server *server, const char *tool, const char *format,
                        ...) {
    static struct mcp_draft reply;
    AUTO_BUF struct buf line = {0};
    va_list args;
    va_start(args, format);
    buf_printf(&line, "{`jsonrpc`:`2.0`,`id`:1,`method`:`tools/call`,`params`:{`name`:`%s`,", tool);
    buf_add_str(&line, "`arguments`:");
    buf_vprintf(&line, format, args);
    buf_add_str(&line, "}}");
    va_end(args);

    struct error err;
    struct builtin_request request;
    struct builtin_call call = {.settings = server->settings, .cancel_fd = -1};
    enum builtin_action action = decide_line(server, restore_quotes(&line), &request, &reply);
    ck_assert_msg(action == ACTION_CALL, "%s", buf_str(&reply.text));
    if (arguments_read(request.tool, request.arguments, call.args, &err) == 0 &&
        request.tool->run(&call, &err) == 0)
        protocol_write_answer(&reply, server, &request, &call);
    else
        protocol_write_failure(&reply, server, &request, err.text);
    arguments_free(call.args);
    buf_free(&call.text);
    buf_free(&call.structured);
    return read_answer(reply.message.line);
}

struct peer peer_start(const struct builtin_server *server) {
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    ck_assert(fd_pipe(input) == 0 && fd_pipe(output) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        if (dup2(input[0], STDIN_FILENO) < 0 || dup2(output[1], STDOUT_FILENO) < 0)
            _exit(1);
        close(input[1]);
        close(output[0]);
        builtin_main(server);
    }
    ck_assert_int_gt(pid, 0);
    close(input[0]);
    close(output[1]);
    return (struct peer){pid, input[1], output[0]};
}

void peer_send(const struct peer *peer, const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    ck_assert_int_eq(fd_write_all(peer->input, restore_quotes(&text), -1), 0);
}

void peer_call(const struct peer *peer, int id, const char *tool, const char *arguments) {
    peer_send(peer,
              "{`jsonrpc`:`2.0`,`id`:%d,`method`:`tools/call`,"
              "`params`:{`name`:`%s`,`arguments`:%s}}\n",
              id, tool, arguments);
}

void peer_cancel(const struct peer *peer, const char *id) {
    peer_send(peer,
              "{`jsonrpc`:`2.0`,`method`:`notifications/cancelled`,`params`:{`requestId`:%s}}\n",
              id);
}

const char *peer_receive(const struct peer *peer) {
    static struct buf line;
    buf_clear(&line);
    for (char byte; read(peer->output, &byte, 1) == 1 && byte != '\n';)
        buf_add_char(&line, byte);
    return buf_str(&line);
}

void peer_stop(struct peer *peer, int signal_number) {
    int status = -1;
    if (signal_number != 0)
        kill(peer->pid, signal_number);
    else
        fd_close(&peer->input);
    ck_assert_int_eq(waitpid(peer->pid, &status, 0), peer->pid);
    ck_assert_int_eq(status, 0);
}
