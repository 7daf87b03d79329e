#include "init/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret_mark.h"
#include "base/strv.h"
#include "base/text.h"
#include "init/account.h"
#include "init/certificates.h"
#include "init/time_zone.h"
#include "wire/setup.h"
#include "wire/status.h"

/* The server's ends of its stdin, stdout and stderr. */
struct server_stdio {
    int fds[3];
    bool is_terminal;
};

static void stdio_close(struct server_stdio *stdio) {
    for (size_t i = 0; i < COUNT_OF(stdio->fds); i++)
        fd_close(&stdio->fds[i]);
}

static int open_pipes(struct init_channel *channel, struct server_stdio *stdio, struct error *err) {
    for (int i = 0; i < 3; i++) {
        int ends[2];
        if (fd_pipe(ends) < 0)
            return error_errno(err, "cannot make a pipe");
        bool is_input = i == STDIN_FILENO;
        stdio->fds[i] = ends[!is_input];
        if (init_channel_attach(channel, (uint16_t)(STREAM_STDIN + i), ends[is_input],
                                is_input ? POLLOUT : POLLIN, STDIO_WINDOW_BYTES, err) < 0)
            return -1;
    }
    return 0;
}

static int open_terminal(struct init_channel *channel, struct server_stdio *stdio,
                         struct error *err) {
    AUTO_FD int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    const char *name = master >= 0 && unlockpt(master) == 0 ? ptsname(master) : NULL;
    for (int i = 0; i < 3; i++)
        if (name == NULL || (stdio->fds[i] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
            return error_errno(err, "cannot open a terminal in the box");
    stdio->is_terminal = true;
    if (init_channel_attach(channel, STREAM_STDIN, fcntl(master, F_DUPFD_CLOEXEC, 0), POLLOUT,
                            STDIO_WINDOW_BYTES, err) < 0)
        return -1;
    return init_channel_attach(channel, STREAM_STDOUT, fcntl(master, F_DUPFD_CLOEXEC, 0), POLLIN,
                               STDIO_WINDOW_BYTES, err);
}

void spawn_resize(const struct init_channel *channel, uint32_t size) {
    struct winsize window = {.ws_row = (unsigned short)(size >> 16),
                             .ws_col = (unsigned short)size};
    ioctl(channel->streams[STREAM_STDOUT].fd, TIOCSWINSZ, &window);
}

static int open_stdio(struct span setup, struct init_channel *channel, struct server_stdio *stdio,
                      struct error *err) {
    uint64_t size;
    if (!text_to_uint(span_of(setup_get(setup, SETUP_TERMINAL)), UINT32_MAX, &size))
        return open_pipes(channel, stdio, err);
    if (open_terminal(channel, stdio, err) < 0)
        return -1;
    spawn_resize(channel, (uint32_t)size);
    return 0;
}

/* A kernel of its own counts only the box's processes, and has no cgroup to limit them. */
static int limit_processes(struct span setup) {
    uint64_t count = 0;
    if (!text_to_uint(span_of(setup_get(setup, SETUP_OWN_KERNEL)), UINT32_MAX, &count) ||
        count == 0)
        return 0;
    return setrlimit(RLIMIT_NPROC, &(struct rlimit){count, count});
}

/* In the child. Returns only on failure, with errno set. */
static void become_server(struct span setup, char **argv, const struct server_stdio *stdio) {
    sigset_t none;
    sigemptyset(&none);
    if (setsid() < 0)
        return;
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return;
    /* A core dump holds secrets, and the host decides where it goes. This is not left to the
     * engine, as rootless Podman ignores a request's ulimits. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
        return;
    if (limit_processes(setup) < 0)
        return;
    for (int i = 0; i < 3; i++)
        if (dup2(stdio->fds[i], i) < 0)
            return;
    if (stdio->is_terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
        return;
    for (const char *variable; (variable = setup_next(&setup, SETUP_VARIABLE)) != NULL;)
        if (putenv((char *)variable) != 0)
            return;
    execvp(argv[0], argv);
}

/* The child reports a failure through a pipe that a successful exec closes. */
static int fork_server(struct span setup, char **argv, const struct server_stdio *stdio, pid_t *pid,
                       struct error *err) {
    int report[2];
    *pid = fd_pipe(report) == 0 ? fork() : -1;
    if (*pid < 0) {
        error_format_errno(err, "cannot start a process in the box (is --pids too low?)");
        return STATUS_OWN_FAILURE;
    }
    int cause = 0;
    if (*pid == 0) {
        become_server(setup, argv, stdio);
        cause = errno;
        _exit(write(report[1], &cause, sizeof cause) < 0 ? STATUS_OWN_FAILURE : STATUS_NOT_FOUND);
    }
    fd_close(&report[1]);
    ssize_t count = read(report[0], &cause, sizeof cause);
    fd_close(&report[0]);
    if (count != sizeof cause)
        return 0;
    if (cause == ENOENT) {
        error_format(err, "%s: command not found in the box", argv[0]);
        return STATUS_NOT_FOUND;
    }
    error_format(err, "%s: cannot execute it in the box: %s", argv[0], strerror(cause));
    return STATUS_CANNOT_EXECUTE;
}

/* A secret is the last variable of its name in the set-up. */
static struct span find_secret(const void *setup, struct span name) {
    struct span rest = *(const struct span *)setup;
    struct span value = SPAN_NONE;
    for (const char *variable; (variable = setup_next(&rest, SETUP_VARIABLE)) != NULL;)
        if (strncmp(variable, name.ptr, name.len) == 0 && variable[name.len] == '=')
            value = span_of(variable + name.len + 1);
    return value;
}

/* The program's own name is not filled in, as messages quote it. */
static int read_command(struct span setup, struct strv *argv, struct error *err) {
    struct span rest = setup;
    for (const char *word; (word = setup_next(&rest, SETUP_ARGUMENT)) != NULL;) {
        AUTO_BUF struct buf filled = {.secret = true};
        if (argv->len > 0 &&
            secret_marks_fill(span_of(word), find_secret, &setup, &filled, err) < 0)
            return -1;
        strv_add(argv, argv->len > 0 ? buf_str(&filled) : word);
    }
    if (strv_check(argv, err) < 0)
        return -1;
    return argv->len > 0 ? 0 : error_set(err, "there is no command to run");
}

static int enter_folder(struct span setup, struct error *err) {
    const char *folder = setup_get(setup, SETUP_FOLDER);
    if (folder == NULL)
        folder = ACCOUNT_HOME;
    if (chdir(folder) < 0)
        return error_errno(err,
                           "cannot enter %s in the box as UID %u (check the folder's permissions "
                           "and, under SELinux, its label)",
                           folder, (unsigned)getuid());
    return 0;
}

static int prepare_environment(struct span setup, struct error *err) {
    const char *pem = setup_get(setup, SETUP_CERTIFICATES);
    if (account_create(err) < 0)
        return -1;
    if (pem != NULL && certificates_install(pem, err) < 0)
        return -1;
    if (time_zone_install(setup, err) < 0)
        return -1;
    return enter_folder(setup, err);
}

int spawn_server(struct span setup, struct init_channel *channel, pid_t *pid, struct error *err) {
    AUTO_STRV struct strv argv = {0};
    AUTO(stdio_close) struct server_stdio stdio = {.fds = {-1, -1, -1}};
    if (read_command(setup, &argv, err) < 0)
        return STATUS_OWN_FAILURE;
    if (prepare_environment(setup, err) < 0)
        return STATUS_OWN_FAILURE;
    if (open_stdio(setup, channel, &stdio, err) < 0)
        return STATUS_OWN_FAILURE;
    return fork_server(setup, argv.items, &stdio, pid, err);
}
