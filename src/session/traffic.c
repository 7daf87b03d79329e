#include "session/traffic.h"

#include <poll.h>

#include "base/text.h"
#include "sandbox/secrets.h"

#define BACKLOG_HIGH_BYTES (256 * KIB)
#define SYMPTOM_SEARCH_BYTES (4 * KIB) /* an error is short */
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
    bool has_room = traffic_is_waking(traffic)
                        ? !standin_is_full(traffic->standin)
                        : to_box < BACKLOG_HIGH_BYTES || traffic->input_has_hung_up;
    port_set_reading(console->in, has_room && traffic->refused_bytes < BACKLOG_HIGH_BYTES);
    if (port_backlog(console->out) < BACKLOG_HIGH_BYTES && to_box < SERVER_BACKLOG_MAX_BYTES)
        channel_consumed(channel, STREAM_STDOUT);
    if (is_mcp(traffic) || port_backlog(console->errors) < BACKLOG_HIGH_BYTES)
        channel_consumed(channel, STREAM_STDERR);
}

void traffic_resume(struct traffic *traffic) {
    pace(traffic);
    traffic->progressed(traffic->context);
}

/* Many servers keep their state beside their own code, and say only that they could not. */
static void watch_for_read_only(struct traffic *traffic, struct span text) {
    static const char *const symptoms[] = {"EROFS", "ead-only file system"};
    const struct spec *spec = traffic->plan->spec;
    if (traffic->has_explained_read_only || spec->source.kind == SOURCE_BUILTIN || spec->read_only)
        return;
    text = span_head(text, SYMPTOM_SEARCH_BYTES);
    for (size_t i = 0; i < COUNT_OF(symptoms); i++)
        traffic->has_explained_read_only |= span_contains(text, symptoms[i]);
    if (traffic->has_explained_read_only)
        chatter_line(&traffic->chatter, "mcp-box: ",
                     span_of("the server tried to write where the box is read-only. To let it keep "
                             "files, add --data and point it at /data with its own setting (-e "
                             "NAME=/data/FILE, -e HOME=/data, or an argument after --); a mount is "
                             "writable with :rw"));
}

static void send_message(void *context, enum side to, struct span message) {
    struct traffic *traffic = context;
    if (to == CLIENT && traffic->standin != NULL && standin_take_output(traffic->standin, message))
        return;
    if (to == CLIENT && traffic->feeding == CLIENT)
        traffic->refused_bytes += message.len;
    if (to == CLIENT && traffic->feeding == SERVER)
        watch_for_read_only(traffic, message);
    if (to == CLIENT)
        port_write(traffic->console->out, message, span_of("\n"));
    else if (traffic->channel != NULL)
        channel_write(traffic->channel, STREAM_STDIN, message, span_of("\n"));
}

static void show_errors(struct traffic *traffic, struct mask_stream *stream, struct span bytes,
                        bool is_last) {
    AUTO_BUF struct buf masked = {0};
    mask_stream_feed(&traffic->masks, stream, bytes, is_last, &masked);
    chatter_put(&traffic->chatter, buf_view(&masked));
    recorder_stderr(&traffic->recorder, buf_view(&masked));
    watch_for_read_only(traffic, buf_view(&masked));
}

/* As a stream, since a secret may span lines. */
static void on_stray(void *context, struct span line) {
    struct traffic *traffic = context;
    if (text_trim(line).len == 0 && traffic->strays.held.len == 0)
        return;
    show_errors(traffic, &traffic->strays, line, false);
    show_errors(traffic, &traffic->strays, span_of("\n"), false);
}

static void on_denied(void *context, enum side from, const char *kind, const char *name,
                      const char *rule) {
    struct traffic *traffic = context;
    AUTO_BUF struct buf text = {0};
    if (name[0] != '\0')
        buf_printf(&text, "denied the %s %s: ", kind, name);
    buf_add_str(&text, rule);
    recorder_denied(&traffic->recorder, from, kind, name, rule);
    chatter_line(&traffic->chatter, "mcp-box: ", buf_view(&text));
}

static int on_call_begins(void *context, struct tool_call *call, struct span arguments,
                          struct error *err) {
    return recorder_call_begins(&((struct traffic *)context)->recorder, call, arguments, err);
}

static void on_call_ends(void *context, const struct tool_call *call, const char *outcome) {
    recorder_call_ends(&((struct traffic *)context)->recorder, call, outcome);
}

static void on_explain(void *context, const struct tool_call *call, struct buf *note) {
    const struct traffic *traffic = context;
    netlog_explain(&traffic->netlog, call->started_ns, note);
    alarms_explain(&traffic->alarms, call->started_ns, note);
}

static void on_attempt(void *context, const struct attempt *attempt) {
    netlog_add(&((struct traffic *)context)->netlog, attempt);
}

/* The relay refuses such a line when it ends, which may be never. */
static void watch_for_long_line(struct traffic *traffic) {
    const struct lines *lines = &traffic->relay.lines[SERVER];
    if (traffic->has_explained_long_line || !lines->overflowed || lines->delivered)
        return;
    traffic->has_explained_long_line = true;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text,
               "the server has printed over %zu MiB with no newline, which is the limit of a "
               "message; its output is dropped until the line ends",
               lines->max_bytes / MIB);
    recorder_warn(&traffic->recorder, buf_view(&text));
}

static void feed(struct traffic *traffic, enum side from, struct span bytes) {
    traffic->feeding = from;
    relay_feed(&traffic->relay, from, bytes);
    watch_for_long_line(traffic);
}

/* After anything has gone through the stand-in. News of a changed list precedes what was held. */
static void carry_for_standin(struct traffic *traffic) {
    struct standin *standin = traffic->standin;
    struct span bytes;
    for (bool has_more = standin != NULL; has_more;) {
        has_more = traffic->channel != NULL && standin_next(standin, &bytes);
        traffic->refused_bytes += standin->to_client.len;
        console_send(traffic->console, &standin->to_client);
        if (has_more)
            feed(traffic, CLIENT, bytes);
    }
    if (standin == NULL || standin->state != STANDIN_AWAKE || !standin->opening_has_changed)
        return;
    standin->opening_has_changed = false;
    chatter_line(&traffic->chatter, "mcp-box: ",
                 span_of("the server's capabilities or instructions are not those that the client "
                         "was given; it gets the new ones when it next connects"));
}

static void take_messages(struct traffic *traffic, struct span bytes) {
    if (traffic->standin != NULL && standin_take_input(traffic->standin, bytes))
        carry_for_standin(traffic);
    else
        feed(traffic, CLIENT, bytes);
}

void traffic_take_input(struct traffic *traffic, struct span bytes) {
    if (is_mcp(traffic))
        take_messages(traffic, bytes);
    else
        channel_write(traffic->channel, STREAM_STDIN, bytes, SPAN_NONE);
    pace(traffic);
}

void traffic_end_input(struct traffic *traffic) {
    traffic->input_ended = true;
    if (is_mcp(traffic))
        take_messages(traffic, span_of("\n"));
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
    if (traffic_is_waking(traffic))
        carry_for_standin(traffic);
    traffic_resume(traffic);
}

static void on_errors(void *context, struct span bytes) {
    struct traffic *traffic = context;
    if (is_mcp(traffic))
        show_errors(traffic, &traffic->errors, bytes, false);
    else
        port_write(traffic->console->errors, bytes, SPAN_NONE);
    pace(traffic);
}

static void on_input_drained(void *context) {
    traffic_resume(context);
}

int traffic_open(struct traffic *traffic, struct error *err) {
    static const struct relay_hooks hooks = {
        .send = send_message,
        .stray = on_stray,
        .denied = on_denied,
        .call_begins = on_call_begins,
        .call_ends = on_call_ends,
        .explain = on_explain,
    };
    struct plan *plan = traffic->plan;
    traffic->errors.held.secret = traffic->strays.held.secret = true;
    traffic->relay = (struct relay){.spec = plan->spec,
                                    .mounts = &plan->mounts,
                                    .masks = &traffic->masks,
                                    .hooks = &hooks,
                                    .context = traffic};
    relay_init(&traffic->relay);
    traffic->recorder = (struct recorder){
        .plan = plan, .masks = &traffic->masks, .chatter = &traffic->chatter, .log.fd = -1};
    traffic->netlog.recorder = traffic->alarms.recorder = &traffic->recorder;
    AUTO_BUF struct buf values = {.secret = true};
    if (secrets_fetch(plan->spec, &plan->mounts, &values, err) < 0 ||
        masks_init(&traffic->masks, &values, err) < 0)
        return -1;
    if (recorder_open(&traffic->recorder, err) < 0)
        return -1;
    return recorder_open_checkpoints(&traffic->recorder, err);
}

void traffic_connect(struct traffic *traffic, uv_loop_t *loop, struct channel *channel) {
    static const struct stream_events input = {.drained = on_input_drained};
    static const struct stream_events output = {.data = on_output};
    static const struct stream_events errors = {.data = on_errors};
    traffic->channel = channel;
    traffic->egress = (struct egress){.loop = loop,
                                      .channel = channel,
                                      .spec = traffic->plan->spec,
                                      .report = on_attempt,
                                      .context = traffic};
    channel_bind(channel, STREAM_STDIN, STDIO_WINDOW_BYTES, &input, traffic);
    channel_bind(channel, STREAM_STDOUT, STDIO_WINDOW_BYTES, &output, traffic);
    channel_bind(channel, STREAM_STDERR, STDIO_WINDOW_BYTES, &errors, traffic);
    carry_for_standin(traffic);
    pace(traffic);
}

/* The end of our input lies behind what we have stopped reading, and would never be seen. */
static void look_for_hang_up(struct traffic *traffic) {
    struct pollfd input = {.fd = port_fd(traffic->console->in), .events = POLLIN};
    traffic->input_has_hung_up |= poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) != 0;
    pace(traffic);
}

static int take_strain(struct traffic *traffic, struct span payload, struct error *err) {
    uint32_t bits;
    if (!frame_read_number(payload, &bits) || bits >= STRAIN_BIT(STRAIN_KINDS))
        return error_set(err, "it named a limit that does not exist");
    /* A command need not read, and a server may be waiting for its own output to be read. */
    if (!is_mcp(traffic) || port_backlog(traffic->console->out) > 0)
        bits &= ~STRAIN_BIT(STRAIN_INPUT);
    if (bits & STRAIN_BIT(STRAIN_INPUT))
        look_for_hang_up(traffic);
    alarms_raise(&traffic->alarms, bits);
    return 0;
}

int traffic_take_frame(struct traffic *traffic, const struct frame *frame, struct error *err) {
    if (traffic->channel == NULL)
        return error_set(err, "it sent a frame out of turn");
    if (frame->type == FRAME_STRAIN)
        return take_strain(traffic, frame->payload, err);
    return egress_take_frame(&traffic->egress, frame, err);
}

bool traffic_is_waking(const struct traffic *traffic) {
    return traffic->standin != NULL && traffic->standin->state == STANDIN_WAKING;
}

bool traffic_is_busy(const struct traffic *traffic) {
    return traffic->channel != NULL &&
           (traffic_is_waking(traffic) || relay_owes_answers(&traffic->relay) ||
            channel_backlog(traffic->channel, STREAM_STDIN) > 0);
}

void traffic_disconnect(struct traffic *traffic, const struct box_end *end,
                        const char *stopped_by) {
    egress_close(&traffic->egress);
    netlog_flush(&traffic->netlog, true);
    traffic->channel = NULL;
    port_set_reading(traffic->console->in, false);
    relay_finish(&traffic->relay, SERVER);
    show_errors(traffic, &traffic->strays, SPAN_NONE, true);
    show_errors(traffic, &traffic->errors, SPAN_NONE, true);
    if (traffic_is_waking(traffic)) {
        standin_fail(traffic->standin, end->why.text);
        carry_for_standin(traffic);
    }
    chatter_finish(&traffic->chatter);
    relay_fail_all(&traffic->relay, end->why.text);
    recorder_exit(&traffic->recorder, end, stopped_by);
}

void traffic_free(struct traffic *traffic) {
    relay_free(&traffic->relay);
    netlog_free(&traffic->netlog);
    if (traffic->recorder.plan != NULL)
        recorder_close(&traffic->recorder);
    masks_free(&traffic->masks);
    buf_free(&traffic->errors.held);
    buf_free(&traffic->strays.held);
}
