#include "loop/child.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"

#define STOP_LIMIT_MS 15000 /* its own limits come to less, even with the engine stuck */
#define LAST_WORDS_MS 500
#define STDERR_LINE_MAX_BYTES (64 * KIB)

static void report_if_over(struct child *child) {
    if (!child->is_active || child->process != NULL || child->port != NULL || child->errors != NULL)
        return;
    child->is_active = false;
    child->events->ended(child, child->why.text);
}

static void hang_up(struct child *child) {
    if (child->port != NULL)
        child->stopped_at = clock_ms();
    stream_close(child->port);
    child->port = NULL;
}

static void on_data(void *context, struct span bytes) {
    struct child *child = context;
    child->events->data(child, bytes);
}

static void on_data_ended(void *context, int cause) {
    (void)cause;
    hang_up(context);
    report_if_over(context);
}

static void on_errors(void *context, struct span bytes) {
    struct child *child = context;
    struct span line;
    for (enum line_kind kind; (kind = lines_next(&child->error_lines, &bytes, &line)) != LINE_NONE;)
        if (kind == LINE_TOO_LONG || line.len > 0)
            child->events->said(child, kind == LINE_WHOLE ? line : span_of("[a very long line]"));
}

static void close_errors(struct child *child) {
    on_errors(child, span_of("\n"));
    lines_free(&child->error_lines);
    stream_close(child->errors);
    child->errors = NULL;
}

static void on_errors_ended(void *context, int cause) {
    (void)cause;
    close_errors(context);
    report_if_over(context);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void on_exit_of(uv_process_t *process, int64_t status, int signal) {
    struct child *child = process->data;
    if (signal != 0)
        error_format(&child->why, "it was ended by signal %d", signal);
    else
        error_format(&child->why, "it ended with status %d", (int)status);
    uv_close((uv_handle_t *)process, free_handle);
    child->process = NULL;
    child->exited_at = clock_ms();
    report_if_over(child);
}

static int open_socket_pair(int ends[2]) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return -1;
    return fcntl(ends[0], F_SETFD, FD_CLOEXEC) | fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

static int spawn(struct child *child, uv_loop_t *loop, char **argv, int data, int errors,
                 struct error *err) {
    uv_stdio_container_t stdio[] = {{UV_INHERIT_FD, {.fd = data}},
                                    {UV_INHERIT_FD, {.fd = data}},
                                    {UV_INHERIT_FD, {.fd = errors}}};
    uv_process_options_t options = {.exit_cb = on_exit_of,
                                    .file = argv[0],
                                    .args = argv,
                                    .stdio_count = COUNT_OF(stdio),
                                    .stdio = stdio};
    uv_process_t *process = calloc(1, sizeof *process);
    if (process == NULL)
        return error_no_memory(err);
    int status = uv_spawn(loop, process, &options);
    if (status < 0) {
        uv_close((uv_handle_t *)process, free_handle);
        return error_set(err, "cannot run %s: %s", argv[0], uv_strerror(status));
    }
    process->data = child;
    child->process = process;
    return 0;
}

int child_start(struct child *child, uv_loop_t *loop, char **argv, struct error *err) {
    static const struct stream_events data_events = {.data = on_data, .ended = on_data_ended};
    static const struct stream_events error_events = {.data = on_errors, .ended = on_errors_ended};
    int data[2] = {-1, -1};
    int errors[2] = {-1, -1};
    bool has_both = open_socket_pair(data) == 0 && fd_pipe(errors) == 0;
    AUTO_FD int their_data = data[1];
    AUTO_FD int their_errors = errors[1];
    if (!has_both) {
        fd_close(&data[0]);
        return error_errno(err, "cannot start it");
    }
    child->error_lines = (struct lines){.max_bytes = STDERR_LINE_MAX_BYTES};
    child->port = stream_open(loop, data[0], &data_events, child, err);
    child->errors = stream_open(loop, errors[0], &error_events, child, err);
    if (child->port == NULL || child->errors == NULL ||
        spawn(child, loop, argv, their_data, their_errors, err) < 0) {
        hang_up(child);
        close_errors(child);
        return -1;
    }
    stream_set_reading(child->port, true);
    stream_set_reading(child->errors, true);
    child->is_active = true;
    return 0;
}

void child_stop(struct child *child) {
    hang_up(child);
}

void child_tick(struct child *child) {
    if (child->process != NULL && child->port == NULL &&
        clock_ms() - child->stopped_at > STOP_LIMIT_MS)
        uv_process_kill(child->process, SIGKILL);
    /* What it started may hold its stderr open: an image's build outlives it. */
    if (child->process == NULL && child->errors != NULL &&
        clock_ms() - child->exited_at > LAST_WORDS_MS)
        close_errors(child);
    report_if_over(child);
}
