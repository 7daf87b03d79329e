#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/env.h"

#define WAIT_STEP_MS 2
#define READ_STEP_BYTES (4 * KIB)

/* Each returns an errno, as posix_spawn does. */
static int arrange_stdio(posix_spawn_file_actions_t *actions, int input, int output,
                         enum process_stderr errors) {
    int cause = posix_spawn_file_actions_adddup2(actions, input, STDIN_FILENO);
    if (cause == 0)
        cause = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    if (cause == 0 && errors == PROCESS_STDERR_MERGED)
        cause = posix_spawn_file_actions_adddup2(actions, output, STDERR_FILENO);
    if (cause == 0 && errors == PROCESS_STDERR_DROPPED)
        cause = posix_spawn_file_actions_addopen(actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    return cause;
}

/* We ignore SIGPIPE, which the child would inherit. */
static int restore_signals(posix_spawnattr_t *attributes) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    int cause = posix_spawnattr_setsigdefault(attributes, &signals);
    return cause != 0 ? cause : posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF);
}

static int spawn(const struct process_request *request, int input, int output, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause != 0)
        return cause;
    if ((cause = posix_spawnattr_init(&attributes)) == 0) {
        if ((cause = arrange_stdio(&actions, input, output, request->errors)) == 0 &&
            (cause = restore_signals(&attributes)) == 0)
            cause = posix_spawnp(pid, request->argv[0], &actions, &attributes, request->argv,
                                 request->envp != NULL ? request->envp : environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

int process_start(struct process *process, const struct process_request *request,
                  struct error *err) {
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    pid_t pid = 0;
    errno = E2BIG;
    if (request->input.len <= PIPE_BUF && fd_pipe(input) == 0 && fd_pipe(output) == 0 &&
        fd_write_all(input[1], request->input, 0) == 0)
        errno = spawn(request, input[0], output[1], &pid);
    fd_close(&input[0]);
    fd_close(&input[1]);
    fd_close(&output[1]);
    if (errno != 0) {
        fd_close(&output[0]);
        return error_errno(err, "cannot run %s", request->argv[0]);
    }
    *process = (struct process){pid, output[0], clock_ms() + (int64_t)request->timeout_s * 1000,
                                request->timeout_s};
    return 0;
}

static int time_is_up(const struct process *process, struct error *err) {
    return error_set(err, "it did not finish within %d s", process->timeout_s);
}

ssize_t process_read(struct process *process, char *bytes, size_t capacity, struct error *err) {
    for (;;) {
        struct pollfd output = {.fd = process->output, .events = POLLIN};
        int left_ms = clock_left_ms(process->deadline);
        int ready = left_ms > 0 ? poll(&output, 1, left_ms) : 0;
        if (ready == 0)
            return time_is_up(process, err);
        ssize_t count = ready > 0 ? read(process->output, bytes, capacity) : -1;
        if (count >= 0)
            return count;
        if (errno != EINTR)
            return error_errno(err, "cannot read its output");
    }
}

int process_wait(struct process *process, struct error *err) {
    int status = 0;
    pid_t reaped;
    while ((reaped = waitpid(process->pid, &status, WNOHANG)) == 0) {
        if (clock_left_ms(process->deadline) == 0)
            return time_is_up(process, err);
        clock_sleep_ms(WAIT_STEP_MS);
    }
    process->pid = 0;
    fd_close(&process->output);
    if (reaped < 0)
        return error_errno(err, "cannot wait for it");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void process_abort(struct process *process) {
    if (process->pid <= 0)
        return;
    int saved_errno = errno;
    fd_close(&process->output);
    kill(process->pid, SIGKILL);
    while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    process->pid = 0;
    errno = saved_errno;
}

int process_run(const struct process_request *request, size_t max_bytes, struct buf *output,
                struct error *err) {
    AUTO_PROCESS struct process process = {0};
    if (process_start(&process, request, err) < 0)
        return -1;
    for (size_t total = 0; total <= max_bytes;) {
        char *room = buf_reserve(output, READ_STEP_BYTES);
        ssize_t count = room != NULL ? process_read(&process, room, READ_STEP_BYTES, err)
                                     : error_no_memory(err);
        if (count <= 0)
            return count == 0 ? process_wait(&process, err) : -1;
        buf_grew(output, (size_t)count);
        total += (size_t)count;
    }
    return error_set(err, "it printed more than %zu KiB", max_bytes / KIB);
}
