#include "run/session.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "box/box.h"
#include "box/setup.h"
#include "front/lifeline.h"
#include "launcher/open.h"
#include "os/env.h"
#include "os/say.h"
#include "run/traffic.h"
#include "wire/setup.h"

#define DRAIN_DEFAULT_S 60 /* the official clients' own limit on a request */
#define DRAIN_MAX_S 86400
#define STDERR_FLUSH_MS 1000
#define REPLAY_LIMIT_MS 60000
#define CLOSED_STREAM_GRACE_MS 2000 /* a server that is exiting closes them too */
#define OPEN_CALLS_GRACE_MS 30000   /* half of what a client waits for the request behind them */
#define STEADY_MS 5000              /* of running, which ends a row of restarts */
#define RESTARTS_IN_A_ROW_MAX 50

struct session {
    struct session_options *order;
    uv_loop_t *loop;
    struct plan plan;
    struct console console;
    struct traffic traffic;
    struct lifeline lifeline;
    struct box *box; /* NULL once it has ended */
    bool has_terminal;
    uint64_t drain_s;
    int64_t drain_deadline;
    int64_t ready_at;       /* 0 until the server runs */
    int64_t quiet_since;    /* while ending: when our output last had a backlog */
    const char *stopped_by; /* why we first asked the box to stop; NULL until we do */
    struct error fault;     /* what the server did to be stopped, if that is why */
    int64_t closed_at;      /* when it was first seen to have closed stdin or stdout */
    int64_t held_since;     /* when a request began to wait for a restart */
    bool is_restarting;     /* the box has been asked to stop, so that another can start */
    unsigned restarts;      /* in a row */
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
    lifeline_close(&session->lifeline);
}

/* After the box, waits for its last output to be read. A client need not read stderr at all. */
static void finish_if_flushed(struct session *session) {
    const struct console *console = &session->console;
    bool gives_up_on_stderr =
        !session->plan.spec->is_command && clock_ms() - session->quiet_since > STDERR_FLUSH_MS;
    if (session->abandoned || (stream_backlog(console->out) == 0 &&
                               (stream_backlog(console->errors) == 0 || gives_up_on_stderr)))
        finish(session);
}

static void stop(struct session *session, const char *by, int signal, bool patient) {
    if (session->stopped_by == NULL) {
        checkpoint_hooks_stopping(session->traffic.recorder.tracker);
        session->stopped_by = by;
        session->quiet_since = clock_ms();
    }
    box_stop(session->box, signal, patient);
}

/* Calls that are open are left to finish, but may not keep later ones waiting for ever. */
static void restart_when_idle(struct session *session) {
    const struct traffic *traffic = &session->traffic;
    if (session->stopped_by != NULL || session->is_restarting || !traffic_is_paused(traffic))
        return;
    if (!traffic_holds_requests(traffic) || session->held_since == 0)
        session->held_since = traffic_holds_requests(traffic) ? clock_ms() : 0;
    bool is_overdue =
        session->held_since != 0 && clock_ms() - session->held_since > OPEN_CALLS_GRACE_MS;
    if (relay_owes_answers(traffic->relay) && !is_overdue)
        return;
    session->is_restarting = true;
    box_stop(session->box, 0, false);
}

/* SDK servers drop their open requests at EOF, so it is held back until those are answered. */
static void stop_after_input(struct session *session) {
    const struct traffic *traffic = &session->traffic;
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

static void on_progress(void *context) {
    struct session *session = context;
    const struct standin *standin = session->traffic.standin;
    if (session->box == NULL) {
        finish_if_flushed(session);
        return;
    }
    if (session->stopped_by == NULL && standin != NULL && standin->is_void)
        stop(session, "handshake", 0, false);
    stop_after_input(session);
    restart_when_idle(session);
}

static void stop_if_stream_is_closed(struct session *session) {
    const char *stream = session->traffic.closed_stream;
    if (stream == NULL || session->stopped_by != NULL || session->is_restarting)
        return;
    if (session->closed_at == 0)
        session->closed_at = clock_ms();
    if (clock_ms() - session->closed_at < CLOSED_STREAM_GRACE_MS)
        return;
    error_format(&session->fault,
                 "the server closed its %s but went on running, so it was stopped; `mcp-box logs "
                 "%s` has what it said",
                 stream, session->plan.id);
    stop(session, "closed-stream", 0, false);
}

static void on_tick(void *context) {
    struct session *session = context;
    traffic_tick(&session->traffic);
    stop_if_stream_is_closed(session);
    if (traffic_is_waking(&session->traffic) && session->ready_at != 0 &&
        clock_ms() - session->ready_at > REPLAY_LIMIT_MS)
        standin_give_up(session->traffic.standin,
                        "the server has started, but has not answered the handshake and the lists "
                        "within a minute; `mcp-box logs` has what it said. For a slower server, "
                        "drop --lazy or set `lazy: false`");
    if (stream_backlog(session->console.out) > 0)
        session->quiet_since = clock_ms();
    /* Time spent waiting for the client to read is not the server's. */
    if (stream_backlog(session->console.out) > 0 && session->traffic.input_ended)
        session->drain_deadline += LIFELINE_TICK_MS;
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
    stream_fail(session->console.out, EPIPE);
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
    if (session->fault.text[0] != '\0' || (end->was_stopped && session->stopped_by == NULL))
        return true;
    if (end->cause == BOX_EXITED || end->cause == BOX_SIGNALLED)
        return end->status != 0 && !session->plan.spec->is_command && session->stopped_by == NULL;
    return end->cause != BOX_NOT_STARTED || session->stopped_by == NULL;
}

static void end_session(struct session *session, const struct box_end *end) {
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
    if (is_worth_saying(session, end))
        stderr_writer_line(&session->traffic.stderr_writer, "mcp-box: ", span_of(end->why.text));
    finish_if_flushed(session);
}

static void end_without_box(struct session *session, const struct error *why) {
    struct box_end end = {.cause = BOX_NOT_STARTED, .status = STATUS_OWN_FAILURE, .why = *why};
    end_session(session, &end);
}

static void make_setup(const struct session *session, struct buf *setup) {
    if (session->has_terminal) {
        setup_addf(setup, SETUP_TERMINAL, "%u", (unsigned)console_size());
        setup_add(setup, SETUP_VARIABLE, "TERM=xterm-256color");
    }
    plan_put_setup(&session->plan, &session->traffic.secrets, setup);
}

static void on_ended(void *context, const struct box_end *end);

static void start_box(struct session *session) {
    static const struct box_events events = {on_ready, on_frame, on_ended};
    AUTO_BUF struct buf setup = {.secret = true};
    struct error err;
    make_setup(session, &setup);
    session->box = NULL;
    session->ready_at = session->closed_at = session->held_since = 0;
    session->is_restarting = false;
    if (path_watch_begin(&session->traffic.paths, &err) == 0)
        session->box = (session->restarts > 0 ? box_restart : box_start)(
            session->loop, &session->plan, &setup, &events, session, &err);
    if (session->box == NULL)
        end_without_box(session, &err);
    else
        traffic_resume(&session->traffic);
}

static int renew_protection(struct session *session, struct error *err) {
    struct plan *plan = &session->plan;
    bool was_steady = session->ready_at != 0 && clock_ms() - session->ready_at > STEADY_MS;
    session->restarts = was_steady ? 1 : session->restarts + 1;
    if (session->restarts > RESTARTS_IN_A_ROW_MAX)
        return error_set(err, "its protected paths keep being replaced; start the server again "
                              "once they are left alone");
    if (protect_again(plan->spec, &plan->mounts, &plan->protection, err) < 0)
        return -1;
    return checkpoint_hooks_mounts_changed(session->traffic.recorder.tracker, plan, err);
}

/* The spec is not read again, and no secret is fetched again: the box may just have been able to
 * write to the spec, or to a secret's script. */
static void restart(struct session *session) {
    struct error err;
    session->order->was_restarted = true;
    traffic_change_box(&session->traffic);
    if (renew_protection(session, &err) < 0) {
        error_format_context(&err, "the box was stopped, as it cannot be protected again");
        end_without_box(session, &err);
        return;
    }
    path_watch_tell_of_restart(&session->traffic.paths);
    start_box(session);
}

/* A checkout that caused one restart may still be at work, and spoil the next start. */
static bool lost_a_race(struct session *session, const struct box_end *end) {
    if (session->restarts == 0 || end->cause != BOX_NOT_STARTED)
        return false;
    path_watch_tick(&session->traffic.paths);
    return path_watch_needs_restart(&session->traffic.paths);
}

static void on_ended(void *context, const struct box_end *end) {
    struct session *session = context;
    bool is_wanted = session->stopped_by == NULL && !end->was_stopped;
    if (is_wanted && (session->is_restarting || lost_a_race(session, end))) {
        restart(session);
        return;
    }
    struct box_end told = *end;
    if (session->fault.text[0] != '\0') {
        told.why = session->fault;
        told.status = STATUS_OWN_FAILURE;
    }
    end_session(session, &told);
}

static int begin(struct session *session, uv_loop_t *loop, struct error *err) {
    static const struct stream_events console_events[] = {
        {.data = on_input, .ended = on_input_ended},
        {.drained = on_drained, .broken = on_output_broken},
        {.drained = on_drained, .broken = on_errors_broken},
    };
    session->loop = loop;
    if (lifeline_open(&session->lifeline, loop, err) < 0 ||
        console_open(&session->console, loop, console_events, session, err) < 0)
        return -1;
    session->traffic.stderr_writer.port = session->console.errors;
    start_box(session);
    return 0;
}

static int run_loop(struct session *session, struct error *err) {
    uv_loop_t loop;
    if (lifeline_begin_loop(&loop, err) < 0)
        return -1;
    int result = begin(session, &loop, err);
    if (result < 0)
        finish(session);
    lifeline_run_loop(&loop);
    return result;
}

static int prepare(struct session *session, struct error *err) {
    const struct session_options *order = session->order;
    if (env_number("MCP_BOX_DRAIN_TIMEOUT", DRAIN_MAX_S, &session->drain_s, err) < 0 ||
        (order->awaits_engine && launcher_await(!isatty(STDIN_FILENO), err) < 0) ||
        plan_prepare(&session->plan, order->spec, err) < 0)
        return -1;
    if (order->cache != NULL)
        snprintf(order->cache->image, sizeof order->cache->image, "%s", session->plan.image.id);
    return traffic_open(&session->traffic, err);
}

int session_run(struct session_options *order) {
    static const struct lifeline_events lifeline_events = {on_signalled, on_resized, on_abandoned,
                                                           on_tick};
    struct session session = {
        .order = order,
        .lifeline = {.events = &lifeline_events, .context = &session, .parent = order->parent},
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
