#include "front/lifeline.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "os/platform.h"

#define TICKS_PER_TRIM 8

static const int watched[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

/* Signals are caught here, because libuv's own signal handles drop one that comes just
 * before they are closed. */
static atomic_bool caught[COUNT_OF(watched)];
static uv_async_t *_Atomic open_signal_async;

static bool stdout_has_no_reader(void) {
    struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&out, 1, 0) > 0 && (out.revents & (POLLERR | POLLHUP)) != 0;
}

/* The parent is polled, since Linux's parent-death signal comes when the thread that started us
 * ends, and not its process. */
static void on_tick(uv_timer_t *timer) {
    struct lifeline *lifeline = timer->data;
    if (++lifeline->ticks % TICKS_PER_TRIM == 0)
        platform_return_freed_memory();
    if (getppid() != lifeline->parent || stdout_has_no_reader())
        lifeline->events->abandoned(lifeline->context);
    else
        lifeline->events->tick(lifeline->context);
}

static void catch_signal(int signal) {
    int saved_errno = errno;
    uv_async_t *async = open_signal_async;
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i] == signal)
            caught[i] = true;
    if (async != NULL)
        (void)uv_async_send(async); /* safe in a handler */
    errno = saved_errno;
}

static int handle_signals(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    int result = sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        result |= sigaction(watched[i], &action, NULL);
    return result;
}

static void on_signal_async(uv_async_t *handle) {
    struct lifeline *lifeline = handle->data;
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        if (!atomic_exchange(&caught[i], false))
            continue;
        if (watched[i] != SIGWINCH)
            lifeline->events->signalled(lifeline->context, watched[i]);
        else
            lifeline->events->resized(lifeline->context);
    }
}

int lifeline_open(struct lifeline *lifeline, uv_loop_t *loop, struct error *err) {
    platform_keep_freed_memory();
    uv_timer_init(loop, &lifeline->timer);
    lifeline->timer.data = lifeline;
    int status = uv_timer_start(&lifeline->timer, on_tick, LIFELINE_TICK_MS, LIFELINE_TICK_MS);
    if (status == 0)
        status = uv_async_init(loop, &lifeline->signal_async, on_signal_async);
    if (status < 0)
        return error_set(err, "cannot watch for signals: %s", uv_strerror(status));
    lifeline->signal_async.data = lifeline;
    open_signal_async = &lifeline->signal_async;
    return handle_signals(catch_signal) < 0 ? error_errno(err, "cannot watch for signals") : 0;
}

void lifeline_close(struct lifeline *lifeline) {
    uv_close((uv_handle_t *)&lifeline->timer, NULL);
    if (open_signal_async != &lifeline->signal_async)
        return;
    (void)handle_signals(SIG_DFL);
    open_signal_async = NULL;
    uv_close((uv_handle_t *)&lifeline->signal_async, NULL);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (atomic_exchange(&caught[i], false))
            (void)raise(watched[i]);
}
