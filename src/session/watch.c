#include "session/watch.h"

#include <poll.h>
#include <unistd.h>

#include "host/platform.h"

#define TICKS_PER_TRIM 8

static const int watched[WATCH_SIGNAL_COUNT] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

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

static void on_signal(uv_signal_t *handle, int signal) {
    struct watch *watch = handle->data;
    if (signal != SIGWINCH)
        watch->events->signalled(watch->context, signal);
    else if (watch->events->resized != NULL)
        watch->events->resized(watch->context);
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
    for (size_t i = 0; status == 0 && i < WATCH_SIGNAL_COUNT; i++) {
        if ((status = uv_signal_init(loop, &watch->signals[i])) < 0)
            break;
        watch->signal_count++;
        watch->signals[i].data = watch;
        status = uv_signal_start(&watch->signals[i], on_signal, watched[i]);
    }
    return status < 0 ? error_set(err, "cannot watch for signals: %s", uv_strerror(status)) : 0;
}

void watch_close(struct watch *watch) {
    uv_close((uv_handle_t *)&watch->timer, NULL);
    for (size_t i = 0; i < watch->signal_count; i++)
        uv_close((uv_handle_t *)&watch->signals[i], NULL);
}
