/* The pipe of a raw command: front -> box. Its bytes pass untouched, and each direction is slowed
 * to the pace of its reader. If it fails, the end of its stderr is searched for hints. */
#include "run/run.h"

#include "run/managed_box.h"
#include "wire/setup.h"

#define LAST_ERRORS_BYTES (4 * KIB)

struct command_pipe {
    struct front front;
    struct managed_box managed;
    bool has_begun;
    bool has_terminal;
    int status;
    struct queue last_errors;
};

static void act_on_state(void *context) {
    struct command_pipe *pipe = context;
    struct channel *channel = pipe->managed.channel;
    if (!pipe->has_begun)
        managed_box_start(&pipe->managed);
    pipe->has_begun = true;
    managed_box_follow_client(&pipe->managed);
    front_set_reading(&pipe->front, managed_box_has_room(&pipe->managed));
    if (channel == NULL)
        return;
    if (front_backlog(&pipe->front) < BACKLOG_HIGH_BYTES)
        channel_consumed(channel, STREAM_STDOUT);
    if (stream_backlog(pipe->front.console.errors) < BACKLOG_HIGH_BYTES)
        channel_consumed(channel, STREAM_STDERR);
}

static void on_input(void *context, struct span bytes) {
    struct command_pipe *pipe = context;
    channel_write(pipe->managed.channel, STREAM_STDIN, bytes, SPAN_NONE);
}

static void on_input_ended(void *context) {
    struct command_pipe *pipe = context;
    channel_write_eof(pipe->managed.channel, STREAM_STDIN);
}

static void on_signalled(void *context, int signal) {
    managed_box_signal(&((struct command_pipe *)context)->managed, signal);
}

static void on_resized(void *context) {
    struct command_pipe *pipe = context;
    if (pipe->has_terminal && pipe->managed.channel != NULL)
        channel_send_number(pipe->managed.channel, FRAME_RESIZE, STREAM_NONE, console_size());
}

static void on_tick(void *context) {
    managed_box_tick(&((struct command_pipe *)context)->managed);
}

static void keep_last_errors(struct command_pipe *pipe, struct span bytes) {
    struct queue *last = &pipe->last_errors;
    (void)queue_add(last, span_skip(bytes, bytes.len - min_size(bytes.len, LAST_ERRORS_BYTES)));
    if (queue_len(last) > LAST_ERRORS_BYTES)
        queue_drop(last, queue_len(last) - LAST_ERRORS_BYTES);
}

static void on_output(void *context, struct span bytes) {
    struct command_pipe *pipe = context;
    stream_write(pipe->front.console.out, bytes, SPAN_NONE);
    if (pipe->has_terminal) /* which carries stderr too */
        keep_last_errors(pipe, bytes);
    act_on_state(pipe);
}

static void on_errors(void *context, struct span bytes) {
    struct command_pipe *pipe = context;
    stream_write(pipe->front.console.errors, bytes, SPAN_NONE);
    keep_last_errors(pipe, bytes);
    act_on_state(pipe);
}

static void on_prepared(void *context) {
    struct command_pipe *pipe = context;
    if (!pipe->has_terminal)
        return;
    setup_addf(&pipe->managed.extra_setup, SETUP_TERMINAL, "%u", (unsigned)console_size());
    setup_add(&pipe->managed.extra_setup, SETUP_VARIABLE, "TERM=xterm-256color");
}

static void on_ready(void *context) {
    static const struct channel_stream_events input = {.drained = act_on_state};
    static const struct channel_stream_events output = {.data = on_output};
    static const struct channel_stream_events errors = {.data = on_errors};
    struct command_pipe *pipe = context;
    struct channel *channel = pipe->managed.channel;
    console_set_raw(&pipe->front.console, pipe->has_terminal);
    channel_bind(channel, STREAM_STDIN, STDIO_WINDOW_BYTES, &input, pipe);
    channel_bind(channel, STREAM_STDOUT, STDIO_WINDOW_BYTES, &output, pipe);
    channel_bind(channel, STREAM_STDERR, STDIO_WINDOW_BYTES, &errors, pipe);
    act_on_state(pipe);
}

static void on_ended(void *context, const struct box_end *end) {
    struct command_pipe *pipe = context;
    console_set_raw(&pipe->front.console, false);
    if (end->cause == BOX_EXITED && end->status != 0)
        hints_read(&pipe->managed.hints, queue_view(&pipe->last_errors));
    pipe->status = managed_box_conclude(&pipe->managed, end);
    front_finish(&pipe->front);
}

int run_command(const struct spec *spec, struct error *err) {
    static const struct front_events front_events = {.bytes = on_input,
                                                     .input_ended = on_input_ended,
                                                     .signalled = on_signalled,
                                                     .resized = on_resized,
                                                     .tick = on_tick,
                                                     .changed = act_on_state};
    static const struct managed_box_events box_events = {
        .prepared = on_prepared, .ready = on_ready, .changed = act_on_state, .ended = on_ended};
    AUTO_FREE struct command_pipe *pipe = NEW(struct command_pipe);
    pipe->has_terminal = console_is_interactive();
    pipe->front.events = &front_events;
    pipe->front.context = pipe->managed.context = pipe;
    pipe->managed.front = &pipe->front;
    pipe->managed.events = &box_events;
    pipe->managed.prepared.spec = spec;
    pipe->managed.prepared.awaits_engine = true;
    int result = front_run(&pipe->front, err);
    managed_box_free(&pipe->managed);
    queue_free(&pipe->last_errors);
    if (result < 0)
        return -1;
    return pipe->front.has_write_failed ? STATUS_OWN_FAILURE : pipe->status;
}
