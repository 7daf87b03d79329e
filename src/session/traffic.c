#include "session/traffic.h"

#define BACKLOG_HIGH_BYTES (256 * KIB)
/* The client's input stops far short of this, so only our replies to the server can pass it. */
#define SERVER_BACKLOG_MAX_BYTES (MESSAGE_MAX_BYTES + 4 * MIB)

static bool is_mcp(const struct traffic *traffic) {
    return !traffic->plan->spec->is_command;
}

/* Input does not wait for the server's output to be read, or a client that writes before it reads
 * would deadlock. It waits only for the replies that it drew from us. */
static void pace(struct traffic *traffic) {
    const struct console *console = traffic->console;
    struct channel *channel = traffic->channel;
    if (channel == NULL)
        return;
    size_t to_box = channel_backlog(channel, STREAM_STDIN);
    if (port_backlog(console->out) == 0)
        traffic->refused_bytes = 0;
    port_set_reading(console->in,
                     to_box < BACKLOG_HIGH_BYTES && traffic->refused_bytes < BACKLOG_HIGH_BYTES);
    if (port_backlog(console->out) < BACKLOG_HIGH_BYTES && to_box < SERVER_BACKLOG_MAX_BYTES)
        channel_consumed(channel, STREAM_STDOUT);
    if (is_mcp(traffic) || port_backlog(console->errors) < BACKLOG_HIGH_BYTES)
        channel_consumed(channel, STREAM_STDERR);
}

void traffic_resume(struct traffic *traffic) {
    pace(traffic);
    traffic->progressed(traffic->context);
}

static void send_message(void *context, enum side to, struct span message) {
    struct traffic *traffic = context;
    if (to == CLIENT && traffic->feeding == CLIENT)
        traffic->refused_bytes += message.len;
    if (to == CLIENT)
        port_write(traffic->console->out, message, span_of("\n"));
    else if (traffic->channel != NULL)
        channel_write(traffic->channel, STREAM_STDIN, message, span_of("\n"));
}

static void show_stray(void *context, struct span line) {
    chatter_line(&((struct traffic *)context)->chatter, "", line);
}

static void show_notice(void *context, const char *text) {
    chatter_line(&((struct traffic *)context)->chatter, "mcp-box: ", span_of(text));
}

static void feed(struct traffic *traffic, enum side from, struct span bytes) {
    traffic->feeding = from;
    relay_feed(&traffic->relay, from, bytes);
}

void traffic_take_input(struct traffic *traffic, struct span bytes) {
    if (is_mcp(traffic))
        feed(traffic, CLIENT, bytes);
    else
        channel_write(traffic->channel, STREAM_STDIN, bytes, SPAN_NONE);
    pace(traffic);
}

void traffic_end_input(struct traffic *traffic) {
    traffic->input_ended = true;
    if (is_mcp(traffic))
        relay_finish(&traffic->relay, CLIENT);
    else
        channel_write_eof(traffic->channel, STREAM_STDIN);
    traffic_resume(traffic);
}

static void on_output(void *context, struct span bytes) {
    struct traffic *traffic = context;
    if (is_mcp(traffic))
        feed(traffic, SERVER, bytes);
    else
        port_write(traffic->console->out, bytes, SPAN_NONE);
    traffic_resume(traffic);
}

static void on_errors(void *context, struct span bytes) {
    struct traffic *traffic = context;
    if (is_mcp(traffic))
        chatter_feed(&traffic->chatter, bytes);
    else
        port_write(traffic->console->errors, bytes, SPAN_NONE);
    pace(traffic);
}

static void on_input_drained(void *context) {
    traffic_resume(context);
}

void traffic_init(struct traffic *traffic) {
    static const struct relay_hooks hooks = {send_message, show_stray, show_notice};
    relay_init(&traffic->relay, &traffic->plan->mounts, &hooks, traffic);
    traffic->chatter = (struct chatter){.port = traffic->console->errors};
}

void traffic_connect(struct traffic *traffic, struct channel *channel) {
    static const struct stream_events input = {.drained = on_input_drained};
    static const struct stream_events output = {.data = on_output};
    static const struct stream_events errors = {.data = on_errors};
    traffic->channel = channel;
    channel_bind(channel, STREAM_STDIN, STDIO_WINDOW_BYTES, &input, traffic);
    channel_bind(channel, STREAM_STDOUT, STDIO_WINDOW_BYTES, &output, traffic);
    channel_bind(channel, STREAM_STDERR, STDIO_WINDOW_BYTES, &errors, traffic);
    pace(traffic);
}

bool traffic_is_busy(const struct traffic *traffic) {
    return traffic->channel != NULL && (relay_owes_answers(&traffic->relay) ||
                                        channel_backlog(traffic->channel, STREAM_STDIN) > 0);
}

void traffic_disconnect(struct traffic *traffic, const char *why) {
    traffic->channel = NULL;
    port_set_reading(traffic->console->in, false);
    relay_finish(&traffic->relay, SERVER);
    relay_fail_all(&traffic->relay, why);
    chatter_finish(&traffic->chatter);
}

void traffic_free(struct traffic *traffic) {
    relay_free(&traffic->relay);
}
