#include "run/managed_box.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "box/setup.h"
#include "egress/localhost.h"
#include "os/process.h"
#include "run/consent_hosts.h"

#define STEADY_MS 5000 /* of running, after which a restart no longer counts as one in a row */
#define RESTARTS_IN_A_ROW_MAX 50

static bool is_command(const struct managed_box *managed) {
    return managed->prepared.spec->is_command;
}

static bool speaks_http(const struct managed_box *managed) {
    return managed->prepared.spec->server_http.port != 0 && !is_command(managed);
}

/* Our own connections to a server that speaks HTTP are left out, as the log has their calls. */
static void on_attempt(void *context, const struct attempt *attempt) {
    struct managed_box *managed = context;
    if (!attempt->is_inbound ||
        published_ports_have(&managed->prepared.spec->published, attempt->port))
        netlog_add(&managed->netlog, attempt);
}

static int on_request(void *context, const struct broker_request *request, struct error *err) {
    return request_log_add(&((struct managed_box *)context)->requests, request, err);
}

static void on_warning(void *context, const char *text) {
    recorder_warn(&((struct managed_box *)context)->recorder, span_of(text));
}

static void on_ready(void *context, struct channel *channel) {
    struct managed_box *managed = context;
    managed->ready_at = clock_ms();
    managed->channel = channel;
    managed->egress = (struct egress){.loop = &managed->front->loop,
                                      .channel = channel,
                                      .spec = managed->prepared.spec,
                                      .named_port = localhost_port_in_settings(
                                          managed->prepared.spec, &managed->prepared.secrets),
                                      .unlisted = consent_for_egress(&managed->consent),
                                      .report = on_attempt,
                                      .broker = &managed->prepared.broker,
                                      .may_run_commands = managed->restarts == 0,
                                      .record_request = on_request,
                                      .warn = on_warning,
                                      .context = managed};
    managed->consent.egress = &managed->egress;
    managed->ports = (struct port_watch){0};
    publisher_serve(managed->publisher, &managed->egress);
    managed->events->ready(managed->context);
}

static int take_limits_hit(struct managed_box *managed, struct span payload, struct error *err) {
    uint32_t bits;
    if (!frame_read_number(payload, &bits) || bits >= LIMIT_BIT(LIMIT_KINDS))
        return error_set(err, "it named a limit that does not exist");
    /* A command need not read, and a server may be waiting for its own output to be read. */
    if (is_command(managed) || front_backlog(managed->front) > 0)
        bits &= ~LIMIT_BIT(LIMIT_INPUT);
    /* The end of our input lies behind what we have stopped reading, and would never be seen. */
    if (bits & LIMIT_BIT(LIMIT_INPUT))
        managed->input_has_hung_up |= front_input_has_hung_up(managed->front);
    limit_warnings_raise(&managed->limit_warnings, bits);
    return 0;
}

static int take_unprotected(struct managed_box *managed, struct span target, struct error *err) {
    managed->egress.may_run_commands = false;
    if (path_watch_take_loss(&managed->paths, target, err) < 0)
        return -1;
    if (managed->events->unprotected != NULL)
        managed->events->unprotected(managed->context);
    return 0;
}

static int on_frame(void *context, const struct frame *frame, struct error *err) {
    struct managed_box *managed = context;
    int result = 0;
    if (managed->channel == NULL)
        return error_set(err, "it sent a frame out of turn");
    if (frame->type == FRAME_LIMIT_HIT)
        result = take_limits_hit(managed, frame->payload, err);
    else if (frame->type == FRAME_UNPROTECTED)
        result = take_unprotected(managed, frame->payload, err);
    else if (frame->type == FRAME_PORTS)
        result = port_watch_take(&managed->ports, managed->prepared.spec, frame->payload, err);
    else if (frame->type == FRAME_UNDELIVERED)
        managed->has_closed_stdin = true;
    else
        return egress_take_frame(&managed->egress, frame, err);
    managed->events->changed(managed->context);
    return result;
}

static struct box_end not_started(const struct error *why) {
    return (struct box_end){.cause = BOX_NOT_STARTED, .status = STATUS_OWN_FAILURE, .why = *why};
}

static void unpublish_ports(struct managed_box *managed) {
    publisher_close(managed->publisher);
    managed->publisher = NULL;
}

static void report_end(struct managed_box *managed, const struct box_end *end) {
    unpublish_ports(managed);
    managed->events->ended(managed->context, end);
}

static void end_unstarted(struct managed_box *managed, const struct error *why) {
    struct box_end end = not_started(why);
    report_end(managed, &end);
}

static void on_ended(void *context, const struct box_end *end);

static int start_container(struct managed_box *managed, struct error *err) {
    static const struct box_events events = {
        .ready = on_ready, .frame = on_frame, .ended = on_ended};
    const struct plan *plan = git_watch_begin(&managed->git, err);
    uv_loop_t *loop = &managed->front->loop;
    if (plan == NULL || path_watch_begin(&managed->paths, err) < 0)
        return -1;
    AUTO_BUF struct buf setup = {.secret = true};
    buf_add_span(&setup, buf_view(&managed->extra_setup));
    plan_put_setup(plan, &managed->prepared.secrets, &setup);
    managed->box = managed->restarts > 0 ? box_restart(loop, plan, &setup, &events, managed, err)
                                         : box_start(loop, plan, &setup, &events, managed, err);
    return managed->box != NULL ? 0 : -1;
}

static int renew_protection(struct managed_box *managed, struct error *err) {
    struct plan *plan = &managed->prepared.plan;
    if (managed->restarts > RESTARTS_IN_A_ROW_MAX)
        return error_set(err, "its protected paths keep being replaced; start the server again "
                              "once they are left alone");
    if (plan_renew_mounts(plan, err) < 0)
        return -1;
    checkpoint_hooks_mounts_changed(managed->recorder.tracker, plan);
    return 0;
}

/* The spec is not read again, and no secret is fetched again: the box may just have been able to
 * write to the spec, or to a secret's script. */
static int replace_container(struct managed_box *managed, struct error *err) {
    bool was_steady = managed->ready_at != 0 && clock_ms() - managed->ready_at > STEADY_MS;
    managed->restarts = was_steady ? 1 : managed->restarts + 1;
    managed->ready_at = 0;
    managed->is_restarting = false;
    managed->has_closed_stdin = false;
    managed->events->restarting(managed->context);
    path_watch_box_ended(&managed->paths);
    if (renew_protection(managed, err) < 0)
        return error_wrap(err, "the box was stopped, as it cannot be protected again");
    path_watch_tell_of_restart(&managed->paths);
    return start_container(managed, err);
}

static bool is_to_be_replaced(struct managed_box *managed, const struct box_end *end) {
    if (managed->stopped_by != NULL || end->was_stopped)
        return false;
    if (managed->is_restarting)
        return true;
    if (managed->restarts == 0 || end->cause != BOX_NOT_STARTED)
        return false;
    /* A checkout that caused one restart may still be at work, and have spoiled this start. */
    path_watch_tick(&managed->paths);
    return path_watch_needs_restart(&managed->paths);
}

static void on_ended(void *context, const struct box_end *end) {
    struct managed_box *managed = context;
    publisher_serve(managed->publisher, NULL);
    egress_close(&managed->egress);
    managed->consent.egress = NULL;
    consent_withdraw(&managed->consent);
    netlog_flush(&managed->netlog, true);
    managed->channel = NULL;
    managed->box = NULL;
    if (is_to_be_replaced(managed, end)) {
        struct error err;
        if (replace_container(managed, &err) < 0)
            end_unstarted(managed, &err);
        return;
    }
    struct box_end told = *end;
    if (managed->is_ending_by_term && end->status == STATUS_SIGNAL_BASE + SIGTERM)
        told = box_end_from_exit(&managed->prepared.plan, 0, NULL);
    if (managed->fault.text[0] != '\0') {
        told.why = managed->fault;
        told.status = STATUS_OWN_FAILURE;
    }
    report_end(managed, &told);
}

static int publish_ports(struct managed_box *managed, struct error *err) {
    const struct published_ports *ports = &managed->prepared.spec->published;
    if (ports->len == 0)
        return 0;
    managed->publisher = publisher_open(&managed->front->loop, ports, err);
    return managed->publisher != NULL ? 0 : -1;
}

static void on_prepared(void *context, const struct error *failure) {
    struct managed_box *managed = context;
    struct error err;
    if (failure != NULL) {
        end_unstarted(managed, failure);
        return;
    }
    if (consent_open(&managed->consent, &managed->recorder, &err) < 0) {
        end_unstarted(managed, &err);
        return;
    }
    managed->events->prepared(managed->context);
    int result = publish_ports(managed, &err);
    if (result == 0)
        result = start_container(managed, &err);
    if (result < 0)
        end_unstarted(managed, &err);
}

void managed_box_start(struct managed_box *managed) {
    struct recorder *recorder = &managed->recorder;
    *recorder = (struct recorder){.errors = &managed->front->errors, .log.fd = -1};
    managed->netlog.recorder = managed->limit_warnings.recorder = recorder;
    managed->paths.recorder = managed->requests.recorder = recorder;
    managed->git = (struct git_watch){.recorder = recorder, .session = &managed->prepared.git};
    managed->hints = (struct hints){.prepared = &managed->prepared, .errors = recorder->errors};
    preparation_begin(&managed->prepared, &managed->front->loop, recorder, on_prepared, managed);
}

/* The worker thread cannot be hurried, and exit would wait for it. There is no container yet, and
 * an image's build goes on in its own process, so only a secret's command has to be ended. */
static _Noreturn void exit_while_preparing(struct managed_box *managed, const char *by) {
    int signal = managed->front->signal;
    struct error why;
    error_format(&why, "stopped before the server started");
    struct box_end end = not_started(&why);
    if (signal != 0)
        end.status = STATUS_SIGNAL_BASE + signal;
    process_end_before_exit();
    recorder_exit(&managed->recorder, &end, by);
    front_finish(managed->front);
    if (signal != 0)
        (void)raise(signal);
    _exit(end.status);
}

static void stop(struct managed_box *managed, const char *by, int signal, bool patient) {
    if (managed->prepared.is_working)
        exit_while_preparing(managed, by);
    if (managed->box == NULL)
        return;
    if (managed->stopped_by == NULL) {
        checkpoint_hooks_stopping(managed->recorder.tracker);
        unpublish_ports(managed); /* a client may start the next box before this one has ended */
        managed->stopped_by = by;
        managed->is_ending_by_term = signal == 0 && speaks_http(managed);
        if (managed->is_ending_by_term)
            signal = SIGTERM;
        managed->quiet_since = clock_ms();
    }
    box_stop(managed->box, signal, patient);
}

void managed_box_follow_client(struct managed_box *managed) {
    if (managed->front->is_abandoned)
        stop(managed, "client-gone", 0, false);
}

void managed_box_signal(struct managed_box *managed, int signal) {
    stop(managed, "signal", signal, false);
}

/* A box that is stopped patiently is hurried once the client has had all of its output a while. */
void managed_box_tick(struct managed_box *managed) {
    if (managed->box == NULL)
        return;
    netlog_flush(&managed->netlog, false);
    consent_tick(&managed->consent);
    if (managed->channel != NULL)
        publisher_serve(managed->publisher, &managed->egress);
    git_watch_sync(&managed->git,
                   managed->paths.paths.box_is_working ? GIT_MOMENT_BUSY : GIT_MOMENT_IDLE);
    if (front_backlog(managed->front) > 0)
        managed->quiet_since = clock_ms();
    if (managed->stopped_by != NULL &&
        clock_ms() - managed->quiet_since > (int64_t)2 * STOP_GRACE_MS)
        box_stop(managed->box, 0, false);
}

bool managed_box_has_room(const struct managed_box *managed) {
    return managed->channel != NULL &&
           (channel_backlog(managed->channel, STREAM_STDIN) < BACKLOG_HIGH_BYTES ||
            managed->input_has_hung_up);
}

void managed_box_stop(struct managed_box *managed, const char *by, bool patient) {
    stop(managed, by, 0, patient);
}

void managed_box_stop_for_fault(struct managed_box *managed, const char *by,
                                const struct error *fault) {
    managed->fault = *fault;
    stop(managed, by, 0, false);
}

void managed_box_restart(struct managed_box *managed) {
    managed->is_restarting = true;
    box_stop(managed->box, speaks_http(managed) ? SIGTERM : 0, false);
}

static bool is_worth_saying(const struct managed_box *managed, const struct box_end *end) {
    bool is_unasked = managed->stopped_by == NULL;
    if (managed->fault.text[0] != '\0' || (end->was_stopped && is_unasked))
        return true;
    if (end->cause == BOX_EXITED || end->cause == BOX_SIGNALLED)
        return end->status != 0 && !is_command(managed) && is_unasked;
    return end->cause != BOX_NOT_STARTED || is_unasked;
}

static void say_why_it_ended(const struct managed_box *managed, const struct box_end *end) {
    const struct plan *plan = &managed->prepared.plan;
    AUTO_BUF struct buf fix = {0};
    if (end->cause == BOX_NOT_STARTED && end->status == STATUS_NOT_FOUND && plan->command.len > 0)
        hint_put_package_for(&plan->spec->source, span_of(plan->command.items[0]), &fix);
    stderr_writer_say(&managed->front->errors, "%s%s", end->why.text, buf_str(&fix));
}

int managed_box_conclude(struct managed_box *managed, const struct box_end *end) {
    struct front *front = managed->front;
    bool is_from_outside = managed->stopped_by == NULL && end->was_stopped;
    path_watch_box_ended(&managed->paths);
    git_watch_sync(&managed->git, GIT_MOMENT_END);
    recorder_exit(&managed->recorder, end, is_from_outside ? "stop" : managed->stopped_by);
    if (is_worth_saying(managed, end))
        say_why_it_ended(managed, end);
    if (front->signal != 0 && end->cause == BOX_NOT_STARTED)
        return STATUS_SIGNAL_BASE + front->signal;
    return end->status;
}

void managed_box_free(struct managed_box *managed) {
    netlog_free(&managed->netlog);
    consent_free(&managed->consent);
    hints_free(&managed->hints);
    path_watch_free(&managed->paths);
    git_watch_free(&managed->git);
    if (managed->recorder.plan != NULL)
        recorder_close(&managed->recorder);
    preparation_free(&managed->prepared);
    buf_free(&managed->extra_setup);
}
