#include "run/serve.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "front/console.h"
#include "front/lifeline.h"
#include "gateway/gateway.h"
#include "gateway/names.h"
#include "loop/child.h"
#include "loop/stderr_writer.h"
#include "os/env.h"
#include "os/platform.h"
#include "os/say.h"
#include "spec/spec.h"
#include "wire/frame.h"

#define PROBE_WAIT_MS 2000 /* a client that probes gives up after about 3 s */
#define HANDSHAKE_WAIT_MS 4000
#define START_WAIT_MS 20000
#define LIST_WAIT_MS 4000
#define HANG_DEFAULT_S 120 /* twice the official clients' own limit on a request */
#define DRAIN_DEFAULT_S 60
#define SETTING_MAX_S 86400
#define STDERR_FLUSH_MS 1000

struct serve {
    const struct strv *names;
    const struct strv *flags;
    char *binary;
    uv_loop_t loop;
    struct console console;
    struct lifeline lifeline;
    struct stderr_writer stderr_writer;
    struct gateway *gateway;
    struct child children[GATEWAY_MEMBERS_MAX];
    bool is_feeding_input;
    size_t own_reply_bytes; /* that the client drew from us and has not read */
    uint64_t drain_s;
    int64_t drain_deadline; /* 0 until stdin has ended */
    int64_t quiet_since;    /* when the last child ended */
    bool stopping;
    bool abandoned; /* nobody is left to read what we still hold */
    bool finished;
    int status;
};

static void finish(struct serve *serve) {
    if (serve->finished)
        return;
    serve->finished = true;
    console_close(&serve->console);
    lifeline_close(&serve->lifeline);
}

static void stop(struct serve *serve, const char *why) {
    if (!serve->stopping)
        gateway_close(serve->gateway, why);
    serve->stopping = true;
}

static bool is_over(const struct serve *serve) {
    for (size_t i = 0; i < serve->names->len; i++)
        if (serve->children[i].is_active)
            return false;
    return serve->abandoned || (stream_backlog(serve->console.out) == 0 &&
                                (stream_backlog(serve->console.errors) == 0 ||
                                 clock_ms() - serve->quiet_since > STDERR_FLUSH_MS));
}

/* After every event. Servers are read only as fast as the client reads us. The client is never
 * slowed for a server's sake, only for the replies that it drew from the gateway itself. */
static void settle(struct serve *serve) {
    size_t backlog = stream_backlog(serve->console.out);
    if (backlog == 0)
        serve->own_reply_bytes = 0;
    stream_set_reading(serve->console.in,
                       !serve->stopping && serve->own_reply_bytes < GATEWAY_BACKLOG_HIGH_BYTES);
    for (size_t i = 0; i < serve->names->len; i++)
        child_set_reading(&serve->children[i], backlog < GATEWAY_BACKLOG_HIGH_BYTES);
    if (serve->drain_deadline != 0 &&
        (!gateway_owes_answers(serve->gateway) || clock_ms() >= serve->drain_deadline))
        stop(serve, "stdin ended and no answer came; MCP_BOX_DRAIN_TIMEOUT sets how many seconds "
                    "to wait");
    if (serve->stopping && is_over(serve))
        finish(serve);
}

static struct stream *port_of(const struct serve *serve, size_t peer) {
    return peer == GATEWAY_CLIENT ? serve->console.out : serve->children[peer].socket;
}

static void send_message(void *context, size_t peer, struct span message) {
    struct serve *serve = context;
    if (peer == GATEWAY_CLIENT && serve->is_feeding_input)
        serve->own_reply_bytes += message.len;
    if (port_of(serve, peer) != NULL)
        stream_write(port_of(serve, peer), message, span_of("\n"));
}

static size_t backlog_of(void *context, size_t peer) {
    const struct stream *port = port_of(context, peer);
    return port != NULL ? stream_backlog(port) : 0;
}

static int start_member(void *context, size_t member, struct error *err) {
    struct serve *serve = context;
    AUTO_STRV struct strv argv = {0};
    strv_add(&argv, "run");
    strv_add(&argv, serve->names->items[member]);
    strv_add_all(&argv, serve->flags);
    if (strv_check(&argv, err) < 0)
        return -1;
    return child_start(&serve->children[member], &serve->loop,
                       (struct self_request){.words = &argv}, err);
}

static void stop_member(void *context, size_t member) {
    child_stop(&((struct serve *)context)->children[member]);
}

static void show_notice(void *context, const char *text) {
    AUTO_BUF struct buf line = {0}; /* it may quote a server, which must not pose as another */
    text_put_safe_line(&line, span_of(text));
    stderr_writer_line(&((struct serve *)context)->stderr_writer, "mcp-box: ", buf_view(&line));
}

static int64_t now_ms(void *context) {
    (void)context;
    return clock_ms();
}

static size_t index_of(const struct child *child) {
    return (size_t)(child - ((struct serve *)child->context)->children);
}

static void on_child_data(struct child *child, const struct mcp_message *message) {
    struct serve *serve = child->context;
    gateway_feed(serve->gateway, index_of(child), message->line);
    gateway_feed(serve->gateway, index_of(child), span_of("\n"));
    settle(serve);
}

static void on_child_said(struct child *child, struct span line) {
    struct serve *serve = child->context;
    char prefix[NAME_MAX_BYTES + sizeof "[] "];
    snprintf(prefix, sizeof prefix, "[%s] ", serve->names->items[index_of(child)]);
    stderr_writer_line(&serve->stderr_writer, prefix, line);
}

static void on_child_ended(struct child *child, const char *why) {
    struct serve *serve = child->context;
    serve->quiet_since = clock_ms();
    gateway_member_ended(serve->gateway, index_of(child), why);
    settle(serve);
}

static void on_input(void *context, struct span bytes) {
    struct serve *serve = context;
    serve->is_feeding_input = true;
    gateway_feed(serve->gateway, GATEWAY_CLIENT, bytes);
    serve->is_feeding_input = false;
    settle(serve);
}

static void on_input_ended(void *context, int cause) {
    (void)cause;
    struct serve *serve = context;
    serve->drain_deadline = clock_ms() + (int64_t)serve->drain_s * 1000;
    gateway_input_ended(serve->gateway);
    settle(serve);
}

static void on_drained(void *context) {
    struct serve *serve = context;
    gateway_tick(serve->gateway);
    settle(serve);
}

static void on_tick(void *context) {
    struct serve *serve = context;
    /* Time spent waiting for the client to read is not the servers'. */
    if (serve->drain_deadline != 0 && stream_backlog(serve->console.out) > 0)
        serve->drain_deadline += LIFELINE_TICK_MS;
    if (!serve->finished)
        on_drained(serve);
}

static void on_abandoned(void *context) {
    struct serve *serve = context;
    serve->abandoned = true;
    stop(serve, "the gateway was told to stop");
    on_tick(serve);
}

static void on_output_broken(void *context, int cause) {
    struct serve *serve = context;
    if (!console_reader_has_gone(cause)) {
        stderr_writer_line(&serve->stderr_writer,
                           "mcp-box: cannot write to stdout: ", span_of(strerror(cause)));
        serve->status = EXIT_FAILURE;
    }
    on_abandoned(serve);
}

static void on_signalled(void *context, int signal) {
    ((struct serve *)context)->status = STATUS_SIGNAL_BASE + signal;
    on_abandoned(context);
}

static int read_waits(struct gateway_waits *waits, struct error *err) {
    uint64_t wait_s = UINT64_MAX;
    uint64_t hang_s = HANG_DEFAULT_S;
    if (env_number("MCP_BOX_SERVE_WAIT", SETTING_MAX_S, &wait_s, err) < 0 ||
        env_number("MCP_BOX_HANG_TIMEOUT", SETTING_MAX_S, &hang_s, err) < 0)
        return -1;
    *waits = (struct gateway_waits){PROBE_WAIT_MS, HANDSHAKE_WAIT_MS, START_WAIT_MS, LIST_WAIT_MS,
                                    (int64_t)hang_s * 1000};
    if (wait_s != UINT64_MAX)
        waits->probe_ms = waits->handshake_ms = waits->start_ms = waits->list_ms =
            (int64_t)wait_s * 1000;
    return 0;
}

static int read_name_limit(const struct strv *names, size_t *limit, struct error *err) {
    uint64_t bytes = NAMES_MAX_BYTES;
    if (env_number(NAMES_LIMIT_SETTING, NAMES_MAX_BYTES, &bytes, err) < 0 ||
        bytes < NAMES_LIMIT_MIN)
        return error_set(err, NAMES_LIMIT_SETTING " has to be a number from %d to %d",
                         NAMES_LIMIT_MIN, NAMES_MAX_BYTES);
    *limit = (size_t)bytes;
    for (size_t i = 0; i < names->len; i++)
        if (exposed_least_limit(names->items[i]) > *limit)
            say("warning: the names of %s's tools may be over " NAMES_LIMIT_SETTING
                " (%zu); give that server a shorter name",
                names->items[i], *limit);
    return 0;
}

static int begin(struct serve *serve, struct error *err) {
    static const struct stream_events console_events[] = {
        {.data = on_input, .ended = on_input_ended},
        {.drained = on_drained, .broken = on_output_broken},
        {0},
    };
    static const struct child_events child_events = {on_child_data, on_child_said, on_child_ended};
    if (lifeline_open(&serve->lifeline, &serve->loop, err) < 0 ||
        console_open(&serve->console, &serve->loop, console_events, serve, err) < 0)
        return -1;
    serve->stderr_writer.port = serve->console.errors;
    for (size_t i = 0; i < serve->names->len; i++)
        serve->children[i] = (struct child){.events = &child_events, .context = serve};
    on_drained(serve);
    return 0;
}

static int run_loop(struct serve *serve, struct error *err) {
    if (lifeline_begin_loop(&serve->loop, err) < 0)
        return -1;
    int result = begin(serve, err);
    if (result < 0)
        finish(serve);
    lifeline_run_loop(&serve->loop);
    return result < 0 ? -1 : serve->status;
}

int serve_run(const struct strv *names, const struct strv *flags, struct error *err) {
    static const struct lifeline_events lifeline_events = {on_signalled, NULL, on_abandoned,
                                                           on_tick};
    static const struct gateway_hooks hooks = {send_message, backlog_of,  start_member,
                                               stop_member,  show_notice, now_ms};
    AUTO_FREE char *binary = platform_own_path(err);
    if (binary == NULL)
        return -1;
    AUTO_FREE struct serve *serve = calloc(1, sizeof *serve);
    if (serve == NULL)
        return error_no_memory(err);
    serve->names = names;
    serve->flags = flags;
    serve->binary = binary;
    serve->drain_s = DRAIN_DEFAULT_S;
    serve->lifeline =
        (struct lifeline){.events = &lifeline_events, .context = serve, .parent = getppid()};
    struct gateway_waits waits;
    size_t name_limit = NAMES_MAX_BYTES;
    if (env_number("MCP_BOX_DRAIN_TIMEOUT", SETTING_MAX_S, &serve->drain_s, err) < 0 ||
        read_waits(&waits, err) < 0 || read_name_limit(names, &name_limit, err) < 0)
        return -1;
    serve->gateway = gateway_new(names, name_limit, &waits, &hooks, serve, err);
    if (serve->gateway == NULL)
        return -1;
    int status = run_loop(serve, err);
    gateway_free(serve->gateway);
    return status;
}
