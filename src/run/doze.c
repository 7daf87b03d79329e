#include "run/doze.h"

#include "front/console.h"
#include "front/lifeline.h"
#include "wire/status.h"

#define BACKLOG_HIGH_BYTES (256 * KIB)

struct doze {
    struct standin *standin;
    struct console console;
    struct lifeline lifeline;
    bool input_ended;
    bool abandoned;
    bool finished;
    int signal;
    int write_error;
};

static void finish(struct doze *doze) {
    if (doze->finished)
        return;
    doze->finished = true;
    console_close(&doze->console);
    lifeline_close(&doze->lifeline);
}

/* After every event. The console is handed on only when all that we wrote has left it. */
static void settle(void *context) {
    struct doze *doze = context;
    struct standin *standin = doze->standin;
    console_send(&doze->console, &standin->to_client);
    size_t backlog = stream_backlog(doze->console.out);
    stream_set_reading(doze->console.in, !standin->is_void && !standin_is_full(standin) &&
                                             backlog < BACKLOG_HIGH_BYTES);
    if (backlog == 0 && (standin->state != STANDIN_ASLEEP || standin->is_void || doze->input_ended))
        finish(doze);
}

static void on_input(void *context, struct span bytes) {
    standin_take_input(((struct doze *)context)->standin, bytes);
    settle(context);
}

static void on_input_ended(void *context, int cause) {
    (void)cause;
    ((struct doze *)context)->input_ended = true;
    on_input(context, span_of("\n"));
}

static void on_abandoned(void *context) {
    ((struct doze *)context)->abandoned = true;
    finish(context);
}

static void on_output_broken(void *context, int cause) {
    if (!console_reader_has_gone(cause))
        ((struct doze *)context)->write_error = cause;
    on_abandoned(context);
}

static void on_signalled(void *context, int signal) {
    ((struct doze *)context)->signal = signal;
    on_abandoned(context);
}

int doze(struct standin *standin, pid_t parent, int *status, struct error *err) {
    static const struct lifeline_events lifeline_events = {.signalled = on_signalled,
                                                           .abandoned = on_abandoned};
    static const struct stream_events console_events[] = {
        {.data = on_input, .ended = on_input_ended},
        {.drained = settle, .broken = on_output_broken},
        {0},
    };
    struct doze doze = {
        .standin = standin,
        .lifeline = {.events = &lifeline_events, .context = &doze, .parent = parent}};
    uv_loop_t loop;
    if (lifeline_begin_loop(&loop, err) < 0)
        return -1;
    bool is_open = lifeline_open(&doze.lifeline, &loop, err) == 0 &&
                   console_open(&doze.console, &loop, console_events, &doze, err) == 0;
    if (is_open)
        settle(&doze);
    else
        finish(&doze);
    lifeline_run_loop(&loop);
    if (doze.signal != 0)
        *status = STATUS_SIGNAL_BASE + doze.signal;
    if (doze.write_error != 0)
        return error_set(err, "cannot write to stdout: %s", strerror(doze.write_error));
    return !is_open ? -1 : !doze.abandoned && !standin->is_void && standin->state != STANDIN_ASLEEP;
}
