#include "front/lifeline.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "os/platform.h"

#define TICKS_PER_TRIM 8

static const int watched[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

/* libuv's own signal handles drop a signal that comes just before they are closed. */
static atomic_bool caught[COUNT_OF(watched)];
static uv_async_t *_Atomic bell;

static bool stdout_has_no_reader(void) {
    struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&out, 1, 0) > 0 && (out.revents & (POLLERR | POLLHUP)) != 0;
}

/* Polled, since Linux's parent-death signal comes when the spawning thread ends, not the process.
 */
static void on_tick(uv_timer_t *timer) {
    struct lifeline *lifeline = timer->data;
    if (++lifeline->ticks % TICKS_PER_TRIM == 0)
        platform_return_freed_memory();
    if (getppid() != lifeline->parent || stdout_has_no_reader())
        lifeline->events->abandoned(lifeline->context);
    else if (lifeline->events->tick != NULL)
        lifeline->events->tick(lifeline->context);
}

static void catch_signal(int signal) {
    int saved_errno = errno;
    uv_async_t *open_bell = bell;
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i] == signal)
            caught[i] = true;
    if (open_bell != NULL)
        (void)uv_async_send(open_bell); /* safe in a handler */
    errno = saved_errno;
}

static int handle_signals(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    int result = sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        result |= sigaction(watched[i], &action, NULL);
    return result;
}

static void on_bell(uv_async_t *handle) {
    struct lifeline *lifeline = handle->data;
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        if (!atomic_exchange(&caught[i], false))
            continue;
        if (watched[i] != SIGWINCH)
            lifeline->events->signalled(lifeline->context, watched[i]);
        else if (lifeline->events->resized != NULL)
            lifeline->events->resized(lifeline->context);
    }
}

int lifeline_begin_loop(uv_loop_t *loop, struct error *err) {
    int status = uv_loop_init(loop);
    return status < 0 ? error_set(err, "cannot start the event loop: %s", uv_strerror(status)) : 0;
}

void lifeline_run_loop(uv_loop_t *loop) {
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

int lifeline_open(struct lifeline *lifeline, uv_loop_t *loop, struct error *err) {
    platform_keep_freed_memory();
    uv_timer_init(loop, &lifeline->timer);
    lifeline->timer.data = lifeline;
    int status = uv_timer_start(&lifeline->timer, on_tick, LIFELINE_TICK_MS, LIFELINE_TICK_MS);
    if (status < 0 || (status = uv_async_init(loop, &lifeline->bell, on_bell)) < 0)
        return error_set(err, "cannot watch for signals: %s", uv_strerror(status));
    lifeline->bell.data = lifeline;
    bell = &lifeline->bell;
    return handle_signals(catch_signal) < 0 ? error_errno(err, "cannot watch for signals") : 0;
}

void lifeline_close(struct lifeline *lifeline) {
    uv_close((uv_handle_t *)&lifeline->timer, NULL);
    if (bell != &lifeline->bell)
        return;
    (void)handle_signals(SIG_DFL);
    bell = NULL;
    uv_close((uv_handle_t *)&lifeline->bell, NULL);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (atomic_exchange(&caught[i], false))
            (void)raise(watched[i]);
}
