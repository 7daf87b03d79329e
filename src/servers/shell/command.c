#include "servers/shell/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "servers/shell/background.h"

#define ARGUMENT_MAX_BYTES (100 * KIB) /* Linux takes no argument of 128 KiB */
#define READ_BYTES (64 * KIB)
#define LINGER_MS 100 /* for output that trails the shell's exit, as with >(tee log) */
#define TERM_MS 300   /* between TERM and KILL, to remove lock files */
#define TICK_MS 5     /* between looks at the shell, on a kernel without pidfds */

/* What the shell gets as its descriptors 1, 2 and 3, and as its folder; -1 for none. */
struct handover {
    int streams[2];
    int script;
    int cwd;
};

struct shell_child {
    pid_t pid; /* and its process group, which stays ours until it is reaped */
    int exit_fd;
    int streams[2];
    bool exited;
};

static void handover_close(struct handover *fds) {
    fd_close(&fds->streams[0]);
    fd_close(&fds->streams[1]);
    fd_close(&fds->script);
    fd_close(&fds->cwd);
}

static void child_close(struct shell_child *child) {
    fd_close(&child->streams[0]);
    fd_close(&child->streams[1]);
    fd_close(&child->exit_fd);
}

static int prepare(const struct shell_command *command, struct handover *fds,
                   struct shell_child *child, struct error *err) {
    if (command->cwd != NULL) {
        fds->cwd = open(command->cwd, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fds->cwd < 0 || access(command->cwd, X_OK) < 0)
            return error_errno(err, "`cwd` must be a folder in the sandbox; cannot enter %.300s",
                               command->cwd);
    }
    for (size_t i = 0; i < 2; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0) /* in one step, as other threads spawn too */
            return error_errno(err, "cannot make a pipe");
        child->streams[i] = ends[0];
        fds->streams[i] = ends[1];
    }
    struct span script = span_of(command->script);
    if (script.len <= ARGUMENT_MAX_BYTES)
        return 0;
    fds->script = memfd_create("command", MFD_CLOEXEC);
    if (fds->script < 0 || fd_write_all(fds->script, script, -1) < 0)
        return error_errno(err, "cannot store a command of %zu bytes", script.len);
    return 0;
}

static bool arrange_files(posix_spawn_file_actions_t *actions, const struct handover *fds) {
    if (fds->cwd >= 0 && posix_spawn_file_actions_addfchdir_np(actions, fds->cwd) != 0)
        return false;
    if (posix_spawn_file_actions_addopen(actions, 0, "/dev/null", O_RDONLY, 0) != 0)
        return false;
    if (posix_spawn_file_actions_adddup2(actions, fds->streams[0], 1) != 0)
        return false;
    if (posix_spawn_file_actions_adddup2(actions, fds->streams[1], 2) != 0)
        return false;
    return fds->script < 0 || posix_spawn_file_actions_adddup2(actions, fds->script, 3) == 0;
}

/* The server blocks and ignores signals that commands rely on. */
static bool arrange_signals(posix_spawnattr_t *attributes) {
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    if (posix_spawnattr_setsigdefault(attributes, &all) != 0)
        return false;
    if (posix_spawnattr_setsigmask(attributes, &none) != 0)
        return false;
    short flags = POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
    return posix_spawnattr_setflags(attributes, flags) == 0;
}

/* Returns an errno. */
static int spawn_bash(char *script, const struct handover *fds, pid_t *pid) {
    char from_file[] = "eval -- \"$(</dev/fd/3)\" 3<&-";
    char *argv[] = {(char[]){"bash"}, (char[]){"-c"}, (char[]){"--"},
                    fds->script >= 0 ? from_file : script, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int code = ENOMEM;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return code;
    if (posix_spawnattr_init(&attributes) == 0) {
        if (arrange_files(&actions, fds) && arrange_signals(&attributes))
            code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static int start(const struct shell_command *command, struct shell_child *child,
                 struct error *err) {
    AUTO(handover_close) struct handover fds = {{-1, -1}, -1, -1};
    if (prepare(command, &fds, child, err) < 0)
        return -1;
    errno = spawn_bash(command->script, &fds, &child->pid);
    if (errno == EAGAIN)
        return error_set(err, "cannot start bash: the sandbox is at its process limit (--pids)");
    if (errno != 0)
        return error_errno(err, "cannot start bash");
    child->exit_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    return 0;
}

static void read_stream(int *fd, struct shell_capture *capture) {
    char chunk[READ_BYTES];
    ssize_t count = read(*fd, chunk, sizeof chunk);
    if (count > 0)
        shell_capture_add(capture, (struct span){chunk, (size_t)count});
    else if (count == 0 || errno != EINTR)
        fd_close(fd);
}

static bool has_exited(pid_t pid) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static bool has_open_stream(const struct shell_child *child) {
    return child->streams[0] >= 0 || child->streams[1] >= 0;
}

/* Waits for one round of output, an exit or `cancel_fd`. True if it was the last of those. */
static bool pump(struct shell_child *child, struct shell_outcome *outcome, int cancel_fd,
                 int wait_ms) {
    struct pollfd fds[] = {
        {.fd = child->streams[0], .events = POLLIN},
        {.fd = child->streams[1], .events = POLLIN},
        {.fd = cancel_fd, .events = POLLIN},
        {.fd = child->exited ? -1 : child->exit_fd, .events = POLLIN},
    };
    poll(fds, COUNT_OF(fds), child->exit_fd < 0 && wait_ms > TICK_MS ? TICK_MS : wait_ms);
    for (size_t i = 0; i < 2; i++)
        if (fds[i].revents != 0)
            read_stream(&child->streams[i], &outcome->streams[i]);
    child->exited = child->exited || has_exited(child->pid);
    return fds[2].revents != 0;
}

static enum shell_ending await_exit(const struct shell_command *command, struct shell_child *child,
                                    struct shell_outcome *outcome) {
    for (int64_t deadline = clock_ms() + command->timeout_ms;;) {
        if (pump(child, outcome, command->cancel_fd, clock_left_ms(deadline)))
            return SHELL_CANCELLED;
        if (child->exited)
            return SHELL_FINISHED;
        if (clock_left_ms(deadline) == 0)
            return SHELL_TIMED_OUT;
    }
}

/* Reads on until the shell and its streams are done, or for `limit_ms`. */
static void await_end(struct shell_child *child, struct shell_outcome *outcome, int limit_ms) {
    int64_t deadline = clock_ms() + limit_ms;
    for (int left_ms = limit_ms; left_ms > 0 && (!child->exited || has_open_stream(child));) {
        left_ms = clock_left_ms(deadline);
        pump(child, outcome, -1, left_ms);
    }
}

static void reap(const struct shell_child *child, struct shell_outcome *outcome) {
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int shell_run(const struct shell_command *command, struct shell_outcome *outcome,
              struct error *err) {
    AUTO(child_close) struct shell_child child = {.exit_fd = -1, .streams = {-1, -1}};
    if (start(command, &child, err) < 0)
        return -1;
    outcome->ending = await_exit(command, &child, outcome);
    if (outcome->ending != SHELL_FINISHED) {
        kill(-child.pid, SIGTERM);
        await_end(&child, outcome, TERM_MS);
        kill(-child.pid, SIGKILL);
    }
    await_end(&child, outcome, LINGER_MS);
    reap(&child, outcome);
    outcome->left_output = has_open_stream(&child);
    shell_background_track(child.pid);
    shell_background_drain(&child.streams[0]);
    shell_background_drain(&child.streams[1]);
    return 0;
}

void shell_outcome_free(struct shell_outcome *outcome) {
    shell_capture_free(&outcome->streams[0]);
    shell_capture_free(&outcome->streams[1]);
}
