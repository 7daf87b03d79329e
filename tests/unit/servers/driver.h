/* Two ways to drive a built-in server. JSON is written with ` in place of ". */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "servers/core/protocol.h"
#include "unit/unit.h"

/* The JSON with its quotes restored, borrowed until the next call. */
const char *quoted(const char *json);
#define assert_json(actual, expected) assert_span(actual, quoted(expected))
#define assert_has_json(text, part) assert_contains(text, quoted(part))

/* What the server does with one line. The request is borrowed until the next call. */
enum builtin_action decide_line(const struct builtin_server *server, struct span line,
                                struct builtin_request *request, struct mcp_draft *reply);

/* Borrowed until the next call_tool. */
struct answer {
    const char *text;
    struct span structured;
    bool is_error;
};

/* Runs a tool in this process, where leaks are noticed. */
struct answer call_tool(const struct builtin_server *server, const char *tool, const char *format,
                        ...) PRINTF_LIKE(3, 4);

#define assert_refused(call, part)                                                                 \
    do {                                                                                           \
        struct answer refusal = (call);                                                            \
        ck_assert_msg(refusal.is_error, "no error: %.500s", refusal.text);                         \
        assert_contains(refusal.text, part);                                                       \
    } while (0)

/* A server in a process of its own. */
struct peer {
    pid_t pid;
    int input;
    int output;
};

struct peer peer_start(const struct builtin_server *server);
void peer_send(const struct peer *peer, const char *format, ...) PRINTF_LIKE(2, 3);
void peer_call(const struct peer *peer, int id, const char *tool, const char *arguments);
void peer_cancel(const struct peer *peer, const char *id);
/* The next line, borrowed until the next call; empty at the end of the output. */
const char *peer_receive(const struct peer *peer);
/* Sends the signal, or for 0 ends the input, and asserts that the server exits with status 0. */
void peer_stop(struct peer *peer, int signal_number);

/* Polls until the condition holds; the test's own time limit bounds it. */
#define await(condition)                                                                           \
    while (!(condition))                                                                           \
    clock_sleep_ms(2)
