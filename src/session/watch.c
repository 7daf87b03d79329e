#include "session/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "host/platform.h"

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
    struct watch *watch = timer->data;
    if (++watch->ticks % TICKS_PER_TRIM == 0)
        platform_return_freed_memory();
    if (getppid() != watch->parent || stdout_has_no_reader())
        watch->events->abandoned(watch->context);
    else if (watch->events->tick != NULL)
        watch->events->tick(watch->context);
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
    struct watch *watch = handle->data;
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        if (!atomic_exchange(&caught[i], false))
            continue;
        if (watched[i] != SIGWINCH)
            watch->events->signalled(watch->context, watched[i]);
        else if (watch->events->resized != NULL)
            watch->events->resized(watch->context);
    }
}

int watch_begin_loop(uv_loop_t *loop, struct error *err) {
    int status = uv_loop_init(loop);
    return status < 0 ? error_set(err, "cannot start the event loop: %s", uv_strerror(status)) : 0;
}

void watch_run_loop(uv_loop_t *loop) {
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

int watch_open(struct watch *watch, uv_loop_t *loop, struct error *err) {
    platform_keep_freed_memory();
    uv_timer_init(loop, &watch->timer);
    watch->timer.data = watch;
    int status = uv_timer_start(&watch->timer, on_tick, WATCH_TICK_MS, WATCH_TICK_MS);
    if (status < 0 || (status = uv_async_init(loop, &watch->bell, on_bell)) < 0)
        return error_set(err, "cannot watch for signals: %s", uv_strerror(status));
    watch->bell.data = watch;
    bell = &watch->bell;
    return handle_signals(catch_signal) < 0 ? error_errno(err, "cannot watch for signals") : 0;
}

void watch_close(struct watch *watch) {
    uv_close((uv_handle_t *)&watch->timer, NULL);
    if (bell != &watch->bell)
        return;
    (void)handle_signals(SIG_DFL);
    bell = NULL;
    uv_close((uv_handle_t *)&watch->bell, NULL);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (atomic_exchange(&caught[i], false))
            (void)raise(watched[i]);
}
