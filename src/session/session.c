#include "session/session.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/await.h"
#include "host/env.h"
#include "host/say.h"
#include "sandbox/box.h"
#include "sandbox/request.h"
#include "session/traffic.h"
#include "session/watch.h"
#include "wire/setup.h"

#define DRAIN_DEFAULT_S 60 /* the official clients' own limit on a request */
#define DRAIN_MAX_S 86400
#define STDERR_FLUSH_MS 1000
#define REPLAY_LIMIT_MS 60000

struct session {
    struct session_order *order;
    uv_loop_t *loop;
    struct plan plan;
    struct console console;
    struct traffic traffic;
    struct watch watch;
    struct box *box; /* NULL once it has ended */
    bool has_terminal;
    uint64_t drain_s;
    int64_t drain_deadline;
    int64_t ready_at;       /* 0 until the server runs */
    int64_t quiet_since;    /* while ending: when our output last had a backlog */
    const char *stopped_by; /* why we first asked the box to stop; NULL until we do */
    bool abandoned;         /* nobody is left to read what we still hold */
    bool finished;
    int signal;
    int status;
};

static void finish(struct session *session) {
    if (session->finished)
        return;
    session->finished = true;
    console_close(&session->console);
    watch_close(&session->watch);
}

/* After the box, waits for its last output to be read. A client need not read stderr at all. */
static void finish_if_flushed(struct session *session) {
    const struct console *console = &session->console;
    bool gives_up_on_stderr =
        !session->plan.spec->is_command && clock_ms() - session->quiet_since > STDERR_FLUSH_MS;
    if (session->abandoned || (port_backlog(console->out) == 0 &&
                               (port_backlog(console->errors) == 0 || gives_up_on_stderr)))
        finish(session);
}

static void stop(struct session *session, const char *by, int signal, bool patient) {
    if (session->stopped_by == NULL) {
        keeper_stopping(session->traffic.recorder.tracker);
        session->stopped_by = by;
        session->quiet_since = clock_ms();
    }
    box_stop(session->box, signal, patient);
}

/* SDK servers drop their open requests at EOF, so it is held back until those are answered. */
static void on_progress(void *context) {
    struct session *session = context;
    const struct traffic *traffic = &session->traffic;
    if (session->box == NULL) {
        finish_if_flushed(session);
        return;
    }
    if (session->stopped_by == NULL && traffic->standin != NULL && traffic->standin->is_void)
        stop(session, "handshake", 0, false);
    if (session->stopped_by != NULL || !traffic->input_ended || session->plan.spec->is_command)
        return;
    if (traffic_is_busy(traffic) && clock_ms() < session->drain_deadline)
        return;
    if (traffic_is_busy(traffic))
        say("stdin ended %d s ago and the server has not answered; MCP_BOX_DRAIN_TIMEOUT sets how "
            "many seconds to wait",
            (int)session->drain_s);
    stop(session, "end-of-input", 0, true);
}

static void on_tick(void *context) {
    struct session *session = context;
    netlog_flush(&session->traffic.netlog, false);
    if (traffic_is_waking(&session->traffic) && session->ready_at != 0 &&
        clock_ms() - session->ready_at > REPLAY_LIMIT_MS)
        standin_give_up(session->traffic.standin,
                        "the server has started, but has not answered the handshake and the lists "
                        "within a minute; `mcp-box logs` has what it said. For a slower server, "
                        "drop --lazy or set `lazy: false`");
    if (port_backlog(session->console.out) > 0)
        session->quiet_since = clock_ms();
    /* Time spent waiting for the client to read is not the server's. */
    if (port_backlog(session->console.out) > 0 && session->traffic.input_ended)
        session->drain_deadline += WATCH_TICK_MS;
    if (session->box != NULL && session->stopped_by != NULL &&
        clock_ms() - session->quiet_since > (int64_t)2 * STOP_GRACE_MS)
        stop(session, session->stopped_by, 0, false);
    on_progress(session);
}

/* Output is dropped from here on, so that the box is not left waiting to deliver it. */
static void on_abandoned(void *context) {
    struct session *session = context;
    session->abandoned = true;
    if (session->box == NULL) {
        finish(session);
        return;
    }
    port_fail(session->console.out, EPIPE);
    stop(session, "client-gone", 0, false);
    traffic_resume(&session->traffic);
}

static void on_signalled(void *context, int signal) {
    struct session *session = context;
    session->signal = signal;
    if (session->box == NULL)
        finish(session);
    else
        stop(session, "signal", signal, false);
}

static void on_resized(void *context) {
    struct session *session = context;
    if (session->has_terminal && session->traffic.channel != NULL)
        channel_send_number(session->traffic.channel, FRAME_RESIZE, STREAM_NONE, console_size());
}

static void on_input(void *context, struct span bytes) {
    traffic_take_input(&((struct session *)context)->traffic, bytes);
}

static void on_input_ended(void *context, int cause) {
    struct session *session = context;
    if (cause != 0 && cause != ECONNRESET)
        say("cannot read stdin: %s", strerror(cause));
    session->drain_deadline = clock_ms() + (int64_t)session->drain_s * 1000;
    traffic_end_input(&session->traffic);
}

static void on_drained(void *context) {
    traffic_resume(&((struct session *)context)->traffic);
}

static void on_output_broken(void *context, int cause) {
    struct session *session = context;
    if (session->abandoned)
        return;
    if (!console_reader_has_gone(cause)) {
        say("cannot write to stdout: %s", strerror(cause));
        session->status = STATUS_OWN_FAILURE;
    }
    on_abandoned(session);
}

static void on_errors_broken(void *context, int cause) {
    (void)cause;
    on_drained(context);
}

static void on_ready(void *context, struct channel *channel) {
    struct session *session = context;
    session->ready_at = clock_ms();
    console_set_raw(&session->console, session->has_terminal);
    traffic_connect(&session->traffic, session->loop, channel);
}

static int on_frame(void *context, const struct frame *frame, struct error *err) {
    return traffic_take_frame(&((struct session *)context)->traffic, frame, err);
}

static bool is_worth_saying(const struct session *session, const struct box_end *end) {
    if (end->cause == BOX_EXITED || end->cause == BOX_SIGNALLED)
        return end->status != 0 && !session->plan.spec->is_command && session->stopped_by == NULL;
    return end->cause != BOX_NOT_STARTED || session->stopped_by == NULL;
}

static void on_ended(void *context, const struct box_end *end) {
    struct session *session = context;
    bool was_interrupted = session->signal != 0 && end->cause == BOX_NOT_STARTED;
    if (session->status == 0)
        session->status = was_interrupted ? STATUS_SIGNAL_BASE + session->signal : end->status;
    session->box = NULL;
    session->abandoned |= session->signal != 0;
    session->order->was_called_off = end->was_stopped;
    session->quiet_since = clock_ms();
    console_set_raw(&session->console, false);
    traffic_disconnect(&session->traffic, end,
                       session->stopped_by == NULL && end->was_stopped ? "stop"
                                                                       : session->stopped_by);
    if ((end->was_stopped && session->stopped_by == NULL) || is_worth_saying(session, end))
        chatter_line(&session->traffic.chatter, "mcp-box: ", span_of(end->why.text));
    finish_if_flushed(session);
}

static void make_setup(const struct session *session, struct buf *setup) {
    if (session->has_terminal) {
        setup_addf(setup, SETUP_TERMINAL, "%u", (unsigned)console_size());
        setup_add(setup, SETUP_VARIABLE, "TERM=xterm-256color");
    }
    request_setup(&session->plan, setup);
    struct span secret;
    for (struct span rest = buf_view(&session->traffic.masks.values);
         text_split(&rest, '\0', &secret);)
        setup_add(setup, SETUP_VARIABLE, secret.ptr);
}

static int begin(struct session *session, uv_loop_t *loop, struct error *err) {
    static const struct port_events console_events[] = {
        {.data = on_input, .ended = on_input_ended},
        {.drained = on_drained, .broken = on_output_broken},
        {.drained = on_drained, .broken = on_errors_broken},
    };
    static const struct box_events box_events = {on_ready, on_frame, on_ended};
    session->loop = loop;
    if (watch_open(&session->watch, loop, err) < 0 ||
        console_open(&session->console, loop, console_events, session, err) < 0)
        return -1;
    session->traffic.chatter.port = session->console.errors;
    AUTO_BUF struct buf setup = {.secret = true};
    make_setup(session, &setup);
    session->box = box_start(loop, &session->plan, &setup, &box_events, session, err);
    return session->box != NULL ? 0 : -1;
}

static int run_loop(struct session *session, struct error *err) {
    uv_loop_t loop;
    if (watch_begin_loop(&loop, err) < 0)
        return -1;
    int result = begin(session, &loop, err);
    if (result < 0)
        finish(session);
    watch_run_loop(&loop);
    return result;
}

static int prepare(struct session *session, struct error *err) {
    const struct session_order *order = session->order;
    if (env_number("MCP_BOX_DRAIN_TIMEOUT", DRAIN_MAX_S, &session->drain_s, err) < 0 ||
        (order->awaits_engine && engine_await(err) < 0) ||
        plan_make(&session->plan, order->spec, err) < 0)
        return -1;
    if (order->cache != NULL)
        snprintf(order->cache->image, sizeof order->cache->image, "%s", session->plan.image.id);
    return traffic_open(&session->traffic, err);
}

int session_run(struct session_order *order) {
    static const struct watch_events watch_events = {on_signalled, on_resized, on_abandoned,
                                                     on_tick};
    struct session session = {
        .order = order,
        .watch = {.events = &watch_events, .context = &session, .parent = order->parent},
        .traffic = {.plan = &session.plan,
                    .console = &session.console,
                    .standin = order->standin,
                    .progressed = on_progress,
                    .context = &session},
        .has_terminal = order->spec->is_command && console_is_interactive(),
        .drain_s = DRAIN_DEFAULT_S,
    };
    struct error err;
    if (prepare(&session, &err) < 0 || run_loop(&session, &err) < 0) {
        say("%s", err.text);
        session.status = STATUS_OWN_FAILURE;
        if (traffic_is_waking(&session.traffic))
            standin_fail(order->standin, err.text);
    }
    order->was_called_off |= session.abandoned || session.signal != 0;
    traffic_free(&session.traffic);
    plan_free(&session.plan);
    return session.status;
}
