#include "loop/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"

#define STOP_LIMIT_S 15 /* its own limits come to less, even with the engine stuck */
#define LAST_WORDS_MS 500
#define REAP_INTERVAL_MS 2
#define STDERR_LINE_MAX_BYTES (64 * KIB)

static void on_errors(void *context, struct span bytes) {
    struct child *child = context;
    struct span line;
    for (enum line_kind kind; (kind = lines_next(&child->error_lines, &bytes, &line)) != LINE_NONE;)
        if (kind == LINE_TOO_LONG || line.len > 0)
            child->events->said(child, kind == LINE_WHOLE ? line : span_of("[a very long line]"));
}

static void close_errors(struct child *child) {
    if (child->errors != NULL)
        on_errors(child, span_of("\n"));
    lines_free(&child->error_lines);
    stream_close(child->errors);
    child->errors = NULL;
}

static void on_errors_ended(void *context, int cause) {
    (void)cause;
    close_errors(context);
}

static void reap(struct child *child) {
    int status = 0;
    if (waitpid(child->pid, &status, WNOHANG) == 0) {
        if (clock_ms() > child->deadline)
            kill(child->pid, SIGKILL);
        return;
    }
    child->pid = 0;
    child->deadline = clock_ms() + LAST_WORDS_MS;
    child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    if (WIFSIGNALED(status))
        error_format(&child->why, "it was ended by signal %d", WTERMSIG(status));
    else
        error_format(&child->why, "it ended with status %d", child->status);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void close_reaper(struct child *child) {
    uv_close((uv_handle_t *)child->reaper, free_handle);
    child->reaper = NULL;
}

/* A process that the child started may hold its stderr open, so that is not waited for long. */
static void on_reaper(uv_timer_t *reaper) {
    struct child *child = reaper->data;
    if (child->pid != 0)
        reap(child);
    if (child->pid != 0 || (child->errors != NULL && clock_ms() < child->deadline))
        return;
    close_errors(child);
    close_reaper(child);
    mcp_reader_free(&child->reader);
    child->is_active = false;
    child->events->ended(child, child->why.text);
}

void child_stop(struct child *child) {
    if (child->socket == NULL)
        return;
    stream_close(child->socket);
    child->socket = NULL;
    int limit_s = child->stop_limit_s > 0 ? child->stop_limit_s : STOP_LIMIT_S;
    child->deadline = clock_ms() + (int64_t)limit_s * 1000;
    uv_timer_start(child->reaper, on_reaper, 0, REAP_INTERVAL_MS);
}

static void on_data(void *context, struct span bytes) {
    struct child *child = context;
    struct mcp_message message;
    while (child->socket != NULL && mcp_read(&child->reader, &bytes, &message))
        child->events->message(child, &message);
}

static void on_data_ended(void *context, int cause) {
    (void)cause;
    child_stop(context);
}

static int open_socket(struct child *child, uv_loop_t *loop, int *theirs, struct error *err) {
    static const struct stream_events events = {.data = on_data, .ended = on_data_ended};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return error_errno(err, "cannot start it");
    *theirs = ends[1];
    child->socket = stream_open(loop, ends[0], &events, child, err);
    if (child->socket == NULL)
        return -1;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (fcntl(ends[i], F_SETFD, FD_CLOEXEC) < 0)
            return error_errno(err, "cannot start it");
    stream_set_reading(child->socket, true);
    return 0;
}

static int open_errors(struct child *child, uv_loop_t *loop, int *theirs, struct error *err) {
    static const struct stream_events events = {.data = on_errors, .ended = on_errors_ended};
    int ends[2];
    if (fd_pipe(ends) < 0)
        return error_errno(err, "cannot start it");
    *theirs = ends[1];
    child->errors = stream_open(loop, ends[0], &events, child, err);
    if (child->errors == NULL)
        return -1;
    child->error_lines = (struct lines){.max_bytes = STDERR_LINE_MAX_BYTES};
    stream_set_reading(child->errors, true);
    return 0;
}

static int spawn(struct child *child, uv_loop_t *loop, struct self_request *request,
                 struct error *err) {
    AUTO_FD int their_socket = -1;
    AUTO_FD int their_errors = PROCESS_FD_OURS;
    if (open_socket(child, loop, &their_socket, err) < 0)
        return -1;
    if (child->events->said != NULL && open_errors(child, loop, &their_errors, err) < 0)
        return -1;
    request->stdio[0] = request->stdio[1] = their_socket;
    request->stdio[2] = their_errors;
    pid_t pid = self_start(request, err);
    if (pid < 0)
        return -1;
    child->pid = pid;
    return 0;
}

int child_start(struct child *child, uv_loop_t *loop, struct self_request request,
                struct error *err) {
    if (spawn(child, loop, &request, err) < 0) {
        stream_close(child->socket);
        child->socket = NULL;
        close_errors(child);
        return -1;
    }
    /* Redaction and notes can make a message longer than the server's own could be. */
    child->reader = (struct mcp_reader){
        .max_bytes = 2 * MESSAGE_MAX_BYTES,
        .bad_utf8 = child->mends_utf8 ? MCP_UTF8_MEND : MCP_UTF8_PASS,
    };
    child->reaper = NEW(uv_timer_t);
    uv_timer_init(loop, child->reaper);
    child->reaper->data = child;
    child->is_active = true;
    return 0;
}

void child_send(struct child *child, const struct mcp_message *message) {
    if (child->socket != NULL)
        stream_write(child->socket, message->line, span_of("\n"));
}

size_t child_backlog(const struct child *child) {
    return child->socket != NULL ? stream_backlog(child->socket) : 0;
}

void child_set_reading(struct child *child, bool reading) {
    if (child->socket != NULL)
        stream_set_reading(child->socket, reading);
}
