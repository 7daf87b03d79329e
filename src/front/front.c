#include "front/front.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/settings.h"

#define STDERR_FLUSH_MS 1000

static void close_front(struct front *front) {
    if (front->is_closed)
        return;
    front->is_closed = true;
    console_close(&front->console);
    lifeline_close(&front->lifeline);
}

/* An MCP client need not read stderr at all, but a command's stderr is part of its output. */
static bool is_flushed(const struct front *front) {
    bool gives_up_on_stderr =
        front->events->bytes == NULL && clock_ms() - front->flushed_at > STDERR_FLUSH_MS;
    return front_backlog(front) == 0 &&
           (stream_backlog(front->console.errors) == 0 || gives_up_on_stderr);
}

static void close_if_flushed(struct front *front) {
    if (front->is_closed)
        return;
    if (front_backlog(front) > 0)
        front->flushed_at = clock_ms();
    if (front->is_abandoned || front->signal != 0 || is_flushed(front))
        close_front(front);
}

static void pace(struct front *front) {
    if (front_backlog(front) == 0)
        front->own_reply_bytes = 0;
    stream_set_reading(front->console.in,
                       front->wants_input && front->own_reply_bytes < BACKLOG_HIGH_BYTES);
}

static void report_change(void *context) {
    struct front *front = context;
    if (front->is_finishing) {
        close_if_flushed(front);
        return;
    }
    pace(front);
    front->events->changed(front->context);
}

static void deliver_messages(struct front *front, struct span bytes) {
    struct mcp_message message;
    front->is_delivering = true;
    while (!front->is_finishing && mcp_read(&front->reader, &bytes, &message))
        front->events->message(front->context, &message);
    front->is_delivering = false;
}

static void on_input(void *context, struct span bytes) {
    struct front *front = context;
    if (front->events->bytes != NULL)
        front->events->bytes(front->context, bytes);
    else
        deliver_messages(front, bytes);
    report_change(front);
}

static void on_input_ended(void *context, int cause) {
    struct front *front = context;
    if (cause != 0 && cause != ECONNRESET)
        stderr_writer_say(&front->errors, "cannot read stdin: %s", strerror(cause));
    if (front->events->message != NULL)
        deliver_messages(front, span_of("\n"));
    front->input_has_ended = true;
    front_restart_drain(front);
    if (front->events->input_ended != NULL && !front->is_finishing)
        front->events->input_ended(front->context);
    report_change(front);
}

/* Output is dropped from here on, so that no box is left waiting to deliver it. */
static void abandon(struct front *front) {
    if (!front->is_abandoned)
        stream_fail(front->console.out, EPIPE);
    front->is_abandoned = true;
}

static void on_output_broken(void *context, int cause) {
    struct front *front = context;
    if (!front->is_abandoned && !console_reader_has_gone(cause)) {
        stderr_writer_say(&front->errors, "cannot write to stdout: %s", strerror(cause));
        front->has_write_failed = true;
    }
    abandon(front);
    report_change(front);
}

static void on_errors_broken(void *context, int cause) {
    (void)cause;
    report_change(context);
}

static void on_tick(void *context) {
    struct front *front = context;
    if (front->input_has_ended && front_backlog(front) > 0)
        front->drain_deadline += LIFELINE_TICK_MS;
    if (front->events->tick != NULL && !front->is_finishing)
        front->events->tick(front->context);
    report_change(front);
}

static void on_abandoned(void *context) {
    abandon(context);
    on_tick(context);
}

static void on_signalled(void *context, int signal) {
    struct front *front = context;
    front->signal = signal;
    if (front->events->signalled != NULL && !front->is_finishing)
        front->events->signalled(front->context, signal);
    report_change(front);
}

static void on_resized(void *context) {
    struct front *front = context;
    if (front->events->resized != NULL && !front->is_finishing)
        front->events->resized(front->context);
}

static int open_front(struct front *front, struct error *err) {
    static const struct lifeline_events lifeline_events = {.signalled = on_signalled,
                                                           .resized = on_resized,
                                                           .abandoned = on_abandoned,
                                                           .tick = on_tick};
    static const struct stream_events console_events[] = {
        [STDIN_FILENO] = {.data = on_input, .ended = on_input_ended},
        [STDOUT_FILENO] = {.drained = report_change, .broken = on_output_broken},
        [STDERR_FILENO] = {.drained = report_change, .broken = on_errors_broken},
    };
    front->lifeline = (struct lifeline){.events = &lifeline_events,
                                        .context = front,
                                        .parent = front->parent != 0 ? front->parent : getppid()};
    if (lifeline_open(&front->lifeline, &front->loop, err) < 0)
        return -1;
    if (console_open(&front->console, &front->loop, console_events, front, err) < 0)
        return -1;
    front->errors.stream = front->console.errors;
    return 0;
}

int front_run(struct front *front, struct error *err) {
    if (setting_number(SETTING_DRAIN_TIMEOUT, &front->drain_s, err) < 0)
        return -1;
    int status = uv_loop_init(&front->loop);
    if (status < 0)
        return error_set(err, "cannot start the event loop: %s", uv_strerror(status));
    int result = open_front(front, err);
    if (result == 0)
        report_change(front);
    else
        close_front(front);
    uv_run(&front->loop, UV_RUN_DEFAULT);
    uv_loop_close(&front->loop);
    mcp_reader_free(&front->reader);
    return result;
}

void front_set_reading(struct front *front, bool reading) {
    if (front->is_finishing)
        return;
    front->wants_input = reading;
    pace(front);
}

static void send_to_client(void *self, const struct mcp_message *message) {
    struct front *front = self;
    if (front->is_delivering)
        front->own_reply_bytes += message->line.len;
    if (!front->is_closed)
        stream_write(front->console.out, message->line, span_of("\n"));
}

size_t front_backlog(const struct front *front) {
    return front->is_closed ? 0 : stream_backlog(front->console.out);
}

static size_t backlog_of_client(void *self) {
    return front_backlog(self);
}

struct mcp_sink front_sink(struct front *front) {
    return (struct mcp_sink){.send = send_to_client, .backlog = backlog_of_client, .self = front};
}

bool front_drain_is_over(const struct front *front) {
    return front->input_has_ended && clock_ms() >= front->drain_deadline;
}

void front_restart_drain(struct front *front) {
    front->drain_deadline = clock_ms() + (int64_t)front->drain_s * 1000;
}

bool front_input_has_hung_up(const struct front *front) {
    struct pollfd input = {.fd = stream_fd(front->console.in), .events = POLLIN};
    return poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) != 0;
}

void front_finish(struct front *front) {
    if (front->is_finishing)
        return;
    front_set_reading(front, false);
    front->is_finishing = true;
    front->flushed_at = clock_ms();
    close_if_flushed(front);
}
