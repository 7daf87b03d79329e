#include "run/traffic.h"

#include <poll.h>

#include "base/text.h"
#include "relay/outcome.h"

#define BACKLOG_HIGH_BYTES (256 * KIB)
#define SYMPTOM_SEARCH_BYTES (4 * KIB) /* an error is short */
/* The client's input stops far short of this, so only our replies to the server can pass it. */
#define SERVER_BACKLOG_MAX_BYTES (MESSAGE_MAX_BYTES + 4 * MIB)

static bool is_mcp(const struct traffic *traffic) {
    return !traffic->plan->spec->is_command;
}

static bool is_holding(const struct traffic *traffic) {
    return traffic_is_waking(traffic) || traffic_is_paused(traffic);
}

/* Input does not wait for the server's output to be read, or a client that writes before it reads
 * would deadlock. It waits only for the replies that it drew from us. A stand-in reads on while a
 * box starts, so that it sees a request being cancelled. */
static void pace(struct traffic *traffic) {
    const struct console *console = traffic->console;
    struct channel *channel = traffic->channel;
    size_t to_box = channel != NULL ? channel_backlog(channel, STREAM_STDIN) : 0;
    if (stream_backlog(console->out) == 0)
        traffic->refused_bytes = 0;
    bool has_room = to_box < BACKLOG_HIGH_BYTES || traffic->input_has_hung_up;
    if (is_holding(traffic))
        has_room = has_room && !standin_is_full(traffic->standin);
    else if (channel == NULL)
        return;
    stream_set_reading(console->in, has_room && traffic->refused_bytes < BACKLOG_HIGH_BYTES);
    if (channel == NULL)
        return;
    if (stream_backlog(console->out) < BACKLOG_HIGH_BYTES && to_box < SERVER_BACKLOG_MAX_BYTES)
        channel_consumed(channel, STREAM_STDOUT);
    if (is_mcp(traffic) || stream_backlog(console->errors) < BACKLOG_HIGH_BYTES)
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
        stderr_writer_line(
            &traffic->stderr_writer, "mcp-box: ",
            span_of("the server tried to write where the box is read-only. To let it keep "
                    "files, add --data and point it at /data with its own setting (-e "
                    "NAME=/data/FILE, -e HOME=/data, or an argument after --); a mount is "
                    "writable with :rw"));
}

static void send_to_client(void *context, const struct mcp_message *message) {
    struct traffic *traffic = context;
    recorder_follow_tasks(&traffic->recorder, message->line);
    if (traffic->standin != NULL && standin_take_output(traffic->standin, message->line))
        return;
    if (traffic->feeding == RELAY_CLIENT)
        traffic->refused_bytes += message->line.len;
    else
        watch_for_read_only(traffic, message->line);
    stream_write(traffic->console->out, message->line, span_of("\n"));
}

static void send_to_server(void *context, const struct mcp_message *message) {
    struct traffic *traffic = context;
    if (traffic->channel != NULL)
        channel_write(traffic->channel, STREAM_STDIN, message->line, span_of("\n"));
    if (traffic->standin != NULL)
        standin_hear_sent(traffic->standin, message->line);
}

static void show_errors(struct traffic *traffic, struct redact_stream *stream, struct span bytes,
                        bool is_last) {
    AUTO_BUF struct buf masked = {0};
    redact_stream_feed(&traffic->redactor, stream, bytes, is_last, &masked);
    stderr_writer_put(&traffic->stderr_writer, buf_view(&masked));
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

static void on_denied(void *context, enum relay_side from, const char *kind, const char *name,
                      const char *rule) {
    struct traffic *traffic = context;
    AUTO_BUF struct buf text = {0};
    if (name[0] != '\0')
        buf_printf(&text, "denied the %s %s: ", kind, name);
    buf_add_str(&text, rule);
    recorder_denied(&traffic->recorder, from == RELAY_CLIENT ? CLIENT : SERVER, kind, name, rule);
    stderr_writer_line(&traffic->stderr_writer, "mcp-box: ", buf_view(&text));
}

static int on_call_begins(void *context, struct tool_call *call, struct span arguments,
                          struct error *err) {
    struct traffic *traffic = context;
    if (recorder_call_begins(&traffic->recorder, call, arguments, err) < 0)
        return -1;
    path_watch_call_begins(&traffic->paths);
    return 0;
}

static void on_call_ends(void *context, const struct tool_call *call, enum call_outcome outcome) {
    struct traffic *traffic = context;
    recorder_call_ends(&traffic->recorder, call, outcome_name(outcome));
    path_watch_call_ends(&traffic->paths);
}

static void on_warn(void *context, struct span text) {
    recorder_warn(&((struct traffic *)context)->recorder, text);
}

/* An answer with no place for a note leaves the news of protected paths for the next. */
static void on_annotate(void *context, const struct tool_call *call, bool server_failed,
                        struct mcp_draft *answer) {
    struct traffic *traffic = context;
    AUTO_BUF struct buf causes = {0};
    AUTO_BUF struct buf news = {0};
    if (server_failed) {
        netlog_explain(&traffic->netlog, call->started_ns, &causes);
        limit_warnings_explain(&traffic->limit_warnings, call->started_ns, &causes);
        (void)outcome_add_note(answer, buf_view(&causes));
    }
    path_watch_put_news(&traffic->paths, &news);
    if (outcome_add_note(answer, buf_view(&news)))
        path_watch_clear_news(&traffic->paths);
}

static void on_attempt(void *context, const struct attempt *attempt) {
    netlog_add(&((struct traffic *)context)->netlog, attempt);
}

/* The relay refuses such a line when it ends, which may be never. */
static void watch_for_long_line(struct traffic *traffic) {
    const struct lines *lines = &traffic->readers[RELAY_SERVER].lines;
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

static void feed(struct traffic *traffic, enum relay_side from, struct span bytes) {
    traffic->feeding = from;
    for (struct mcp_message message; mcp_read(&traffic->readers[from], &bytes, &message);)
        (from == RELAY_CLIENT ? relay_from_client : relay_from_server)(traffic->relay, &message);
    watch_for_long_line(traffic);
}

/* A message that the client has half sent has to be held with the rest. One that is already too
 * long is refused now. */
static void take_back_unfinished_line(struct traffic *traffic) {
    struct lines *lines = &traffic->readers[RELAY_CLIENT].lines;
    if (lines->overflowed) {
        feed(traffic, RELAY_CLIENT, span_of("\n"));
        return;
    }
    (void)standin_take_input(traffic->standin, buf_view(&lines->partial));
    buf_clear(&lines->partial);
}

/* Never from within one of the relay's hooks. */
static void pause_if_exposed(struct traffic *traffic) {
    if (traffic->standin == NULL || traffic->channel == NULL ||
        !standin_can_pause(traffic->standin) || !path_watch_needs_restart(&traffic->paths))
        return;
    standin_pause(traffic->standin);
    take_back_unfinished_line(traffic);
}

/* The stand-in may be about to let go of the requests that it holds. */
static bool next_from_standin(struct traffic *traffic, struct span *bytes) {
    if (traffic->channel == NULL)
        return false;
    if (traffic_is_waking(traffic) && standin_can_pause(traffic->standin)) {
        path_watch_tick(&traffic->paths);
        pause_if_exposed(traffic);
    }
    return standin_next(traffic->standin, bytes);
}

/* After anything has gone through the stand-in. News of a changed list precedes what was held. */
static void carry_for_standin(struct traffic *traffic) {
    struct standin *standin = traffic->standin;
    struct span bytes;
    for (bool has_more = standin != NULL; has_more;) {
        has_more = next_from_standin(traffic, &bytes);
        traffic->refused_bytes += standin->to_client.len;
        console_send(traffic->console, &standin->to_client);
        if (has_more)
            feed(traffic, RELAY_CLIENT, bytes);
    }
    if (standin == NULL || standin->state != STANDIN_AWAKE || !standin->opening_has_changed)
        return;
    standin->opening_has_changed = false;
    stderr_writer_line(
        &traffic->stderr_writer, "mcp-box: ",
        span_of("the server's capabilities or instructions are not those that the client "
                "was given; it gets the new ones when it next connects"));
}

static void take_messages(struct traffic *traffic, struct span bytes) {
    if (traffic->channel != NULL && span_find(bytes, '\n') != NULL) {
        path_watch_before_input(&traffic->paths);
        pause_if_exposed(traffic);
    }
    if (traffic->standin != NULL && standin_take_input(traffic->standin, bytes))
        carry_for_standin(traffic);
    else
        feed(traffic, RELAY_CLIENT, bytes);
}

void traffic_take_input(struct traffic *traffic, struct span bytes) {
    if (is_mcp(traffic))
        take_messages(traffic, bytes);
    else
        channel_write(traffic->channel, STREAM_STDIN, bytes, SPAN_NONE);
    traffic_resume(traffic);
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
        feed(traffic, RELAY_SERVER, bytes);
    else
        stream_write(traffic->console->out, bytes, SPAN_NONE);
    if (traffic_is_waking(traffic))
        carry_for_standin(traffic);
    traffic_resume(traffic);
}

static void note_closed_stream(struct traffic *traffic, const char *name) {
    if (is_mcp(traffic) && traffic->closed_stream == NULL)
        traffic->closed_stream = name;
}

static void on_output_ended(void *context) {
    note_closed_stream(context, "stdout");
}

static void on_errors(void *context, struct span bytes) {
    struct traffic *traffic = context;
    if (is_mcp(traffic))
        show_errors(traffic, &traffic->errors, bytes, false);
    else
        stream_write(traffic->console->errors, bytes, SPAN_NONE);
    pace(traffic);
}

static void on_input_drained(void *context) {
    traffic_resume(context);
}

int traffic_open(struct traffic *traffic, struct error *err) {
    static const struct relay_hooks hooks = {
        .stray = on_stray,
        .denied = on_denied,
        .call_begins = on_call_begins,
        .call_ends = on_call_ends,
        .annotate = on_annotate,
        .warn = on_warn,
    };
    struct plan *plan = traffic->plan;
    traffic->errors.held.secret = traffic->strays.held.secret = true;
    traffic->readers[RELAY_SERVER].keeps_blank_lines = true;
    traffic->relay =
        relay_new(&(struct relay_options){.client = {.send = send_to_client, .self = traffic},
                                          .server = {.send = send_to_server, .self = traffic},
                                          .spec = plan->spec,
                                          .mounts = &plan->mounts,
                                          .redactor = &traffic->redactor,
                                          .hooks = &hooks,
                                          .context = traffic});
    traffic->recorder = (struct recorder){.plan = plan,
                                          .redactor = &traffic->redactor,
                                          .stderr_writer = &traffic->stderr_writer,
                                          .log.fd = -1};
    traffic->netlog.recorder = traffic->limit_warnings.recorder = &traffic->recorder;
    traffic->paths.recorder = &traffic->recorder;
    if (secrets_fetch(&plan->spec->secrets, &plan->mounts, &traffic->secrets, err) < 0 ||
        secrets_redact(&traffic->secrets, &traffic->redactor, err) < 0)
        return -1;
    if (recorder_open(&traffic->recorder, err) < 0)
        return -1;
    return recorder_open_checkpoints(&traffic->recorder, err);
}

void traffic_connect(struct traffic *traffic, uv_loop_t *loop, struct channel *channel) {
    static const struct channel_stream_events input = {.drained = on_input_drained};
    static const struct channel_stream_events output = {.data = on_output, .eof = on_output_ended};
    static const struct channel_stream_events errors = {.data = on_errors};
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
    traffic_resume(traffic);
}

/* The end of our input lies behind what we have stopped reading, and would never be seen. */
static void look_for_hang_up(struct traffic *traffic) {
    struct pollfd input = {.fd = stream_fd(traffic->console->in), .events = POLLIN};
    traffic->input_has_hung_up |= poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) != 0;
    pace(traffic);
}

static int take_limit_hit(struct traffic *traffic, struct span payload, struct error *err) {
    uint32_t bits;
    if (!frame_read_number(payload, &bits) || bits >= LIMIT_BIT(LIMIT_KINDS))
        return error_set(err, "it named a limit that does not exist");
    /* A command need not read, and a server may be waiting for its own output to be read. */
    if (!is_mcp(traffic) || stream_backlog(traffic->console->out) > 0)
        bits &= ~LIMIT_BIT(LIMIT_INPUT);
    if (bits & LIMIT_BIT(LIMIT_INPUT))
        look_for_hang_up(traffic);
    limit_warnings_raise(&traffic->limit_warnings, bits);
    return 0;
}

static int take_loss(struct traffic *traffic, struct span target, struct error *err) {
    if (path_watch_take_loss(&traffic->paths, target, err) < 0)
        return -1;
    pause_if_exposed(traffic);
    traffic_resume(traffic);
    return 0;
}

int traffic_take_frame(struct traffic *traffic, const struct frame *frame, struct error *err) {
    if (traffic->channel == NULL)
        return error_set(err, "it sent a frame out of turn");
    if (frame->type == FRAME_LIMIT_HIT)
        return take_limit_hit(traffic, frame->payload, err);
    if (frame->type == FRAME_UNPROTECTED)
        return take_loss(traffic, frame->payload, err);
    if (frame->type != FRAME_UNDELIVERED)
        return egress_take_frame(&traffic->egress, frame, err);
    note_closed_stream(traffic, "stdin");
    return 0;
}

void traffic_tick(struct traffic *traffic) {
    netlog_flush(&traffic->netlog, false);
    if (traffic->channel == NULL || !is_mcp(traffic))
        return;
    path_watch_tick(&traffic->paths);
    pause_if_exposed(traffic);
}

bool traffic_is_waking(const struct traffic *traffic) {
    return traffic->standin != NULL && traffic->standin->state == STANDIN_WAKING;
}

bool traffic_is_paused(const struct traffic *traffic) {
    return traffic->standin != NULL && traffic->standin->state == STANDIN_PAUSED;
}

bool traffic_holds_requests(const struct traffic *traffic) {
    return is_holding(traffic) && traffic->standin->held_requests.count > 0;
}

bool traffic_is_busy(const struct traffic *traffic) {
    if (traffic_is_waking(traffic) || traffic_holds_requests(traffic))
        return true;
    return traffic->channel != NULL && (relay_owes_answers(traffic->relay) ||
                                        channel_backlog(traffic->channel, STREAM_STDIN) > 0);
}

static void take_last_output(struct traffic *traffic) {
    egress_close(&traffic->egress);
    netlog_flush(&traffic->netlog, true);
    traffic->channel = NULL;
    traffic->closed_stream = NULL;
    feed(traffic, RELAY_SERVER, span_of("\n"));
    show_errors(traffic, &traffic->strays, SPAN_NONE, true);
    show_errors(traffic, &traffic->errors, SPAN_NONE, true);
}

void traffic_change_box(struct traffic *traffic) {
    take_last_output(traffic);
    relay_server_ended(traffic->relay, "the server had to be restarted before it answered; check "
                                       "what was done, and ask again");
    path_watch_box_ended(&traffic->paths);
    standin_start_over(traffic->standin);
}

void traffic_disconnect(struct traffic *traffic, const struct box_end *end,
                        const char *stopped_by) {
    take_last_output(traffic);
    stream_set_reading(traffic->console->in, false);
    stderr_writer_finish(&traffic->stderr_writer);
    /* A waking stand-in would take the relay's failures for the server's answers. */
    if (traffic_is_waking(traffic))
        standin_fail(traffic->standin, end->why.text);
    relay_server_ended(traffic->relay, end->why.text);
    if (traffic_is_paused(traffic))
        standin_fail(traffic->standin, end->why.text);
    carry_for_standin(traffic);
    path_watch_box_ended(&traffic->paths);
    recorder_exit(&traffic->recorder, end, stopped_by);
}

void traffic_free(struct traffic *traffic) {
    relay_free(traffic->relay);
    mcp_reader_free(&traffic->readers[RELAY_CLIENT]);
    mcp_reader_free(&traffic->readers[RELAY_SERVER]);
    netlog_free(&traffic->netlog);
    path_watch_free(&traffic->paths);
    if (traffic->recorder.plan != NULL)
        recorder_close(&traffic->recorder);
    secrets_free(&traffic->secrets);
    redactor_free(&traffic->redactor);
    buf_free(&traffic->errors.held);
    buf_free(&traffic->strays.held);
}
