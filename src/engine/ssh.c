#include "engine/ssh.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/strv.h"
#include "engine/ssh_failure.h"
#include "os/platform.h"
#include "os/process.h"
#include "os/program.h"
#include "os/stderr_tail.h"
#include "os/thread.h"

#define PING "HEAD /_ping HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define PING_WRITE_LIMIT_MS 1000
#define PING_REPLY_MAX_BYTES (8 * KIB)
#define ABANDON_CHECK_MS 250
#define STDERR_LIMIT_MS 1000 /* for the rest of it, once the stream has ended */
#define ATTEMPTS_MAX 6
#define RETRY_MIN_MS 200
#define RETRY_SPREAD_MS 800

/* These take precedence over the user's config. All else there holds. */
static const char *const fixed_options[] = {
    "BatchMode=yes", /* nobody is there to answer a prompt */
    /* These would put other bytes into the stream, or take some out. */
    "RequestTTY=no",
    "EscapeChar=none",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    /* The other machine gets no way back to this one. */
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    /* A running master is used. As a master, ssh would outlive us, or end others' sessions. */
    "ControlMaster=no",
    "LogLevel=ERROR", /* the reason for a failure, and no banner */
    /* A link that is cut is noticed within 20 s. */
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
};

/* A running ssh. */
struct ssh {
    pid_t pid;
    int lifeline; /* see process_spawn_tied */
    struct stderr_tail errors;
};

/* One call of ssh_connect. */
struct ssh_dial {
    const struct ssh_request *request;
    char *const *words;
    int64_t deadline;
};

static void add_words(const struct remote_address *address, struct strv *words) {
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++) {
        strv_add(words, "-o");
        strv_add(words, fixed_options[i]);
    }
    if (address->user[0] != '\0') {
        strv_add(words, "-l");
        strv_add(words, address->user);
    }
    if (address->port != 0) {
        strv_add(words, "-p");
        strv_addf(words, "%u", (unsigned)address->port);
    }
    strv_add(words, "--");
    strv_add(words, address->host);
    strv_add(words, "docker");
    if (address->socket[0] != '\0')
        strv_addf(words, "--host=unix://%s", address->socket);
    strv_add(words, "system");
    strv_add(words, "dial-stdio");
}

/* `stream` becomes its stdin and stdout. NULL with errno on failure. */
static struct ssh *start(char *const *words, int stream) {
    int errors[2];
    if (fd_set_nonblocking(stream, false) < 0 || fd_pipe(errors) < 0)
        return NULL;
    int lifeline = -1;
    pid_t pid = process_spawn_tied(words, (int[]){stream, stream, errors[1]}, &lifeline);
    fd_close(&errors[1]);
    if (pid < 0) {
        fd_close(&errors[0]);
        return NULL;
    }
    struct ssh *ssh = NEW(struct ssh);
    *ssh = (struct ssh){.pid = pid, .lifeline = lifeline, .errors.fd = errors[0]};
    return ssh;
}

static void reap(struct ssh *ssh) {
    while (waitpid(ssh->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    fd_close(&ssh->lifeline);
    stderr_tail_free(&ssh->errors);
    free(ssh);
}

/* The thread that looks after an ssh that has connected. */
static void *await_exit(void *context) {
    struct ssh *ssh = context;
    stderr_tail_read_all(&ssh->errors, INT64_MAX);
    reap(ssh);
    return NULL;
}

/* Reads once. False at the end of the input. */
static bool read_some(int fd, struct buf *reply) {
    char bytes[KIB];
    ssize_t count = read(fd, bytes, sizeof bytes);
    if (count > 0)
        buf_add(reply, bytes, (size_t)count);
    return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

static bool may_be_http(struct span reply) {
    struct span start = span_of("HTTP/1.");
    return span_equals(span_head(reply, start.len), span_head(start, reply.len));
}

/* Waits for the reply to the ping. Each failure of ssh, or of `docker`, shows before that. */
static int await_engine(const struct ssh_dial *dial, struct ssh *ssh, int fd, struct error *err) {
    const atomic_bool *abandon = dial->request->abandon;
    AUTO_BUF struct buf reply = {0};
    while (!span_contains(buf_view(&reply), "\r\n\r\n")) {
        if (clock_ms() > dial->deadline || (abandon != NULL && *abandon))
            return ssh_failure_of_silence(dial->request->limit_s, buf_view(&ssh->errors.text), err);
        if (stderr_tail_poll(&ssh->errors, fd, POLLIN, ABANDON_CHECK_MS) <= 0)
            continue;
        if (!read_some(fd, &reply)) {
            stderr_tail_read_all(&ssh->errors, clock_ms() + STDERR_LIMIT_MS);
            return ssh_failure_of_exit(buf_view(&ssh->errors.text), err);
        }
        if (!may_be_http(buf_view(&reply)) || reply.len >= PING_REPLY_MAX_BYTES)
            return ssh_failure_of_output(buf_view(&reply), err);
    }
    return 0;
}

static int attempt(const struct ssh_dial *dial, struct error *err) {
    int ends[2];
    if (dial->request->make_pair(ends) < 0)
        return error_errno(err, "cannot make a pair of sockets");
    struct ssh *ssh = NULL;
    if (fd_write_all(ends[0], span_of(PING), PING_WRITE_LIMIT_MS) == 0)
        ssh = start(dial->words, ends[1]);
    fd_close(&ends[1]);
    if (ssh == NULL) {
        fd_close(&ends[0]);
        return error_errno(err, "cannot run ssh");
    }
    int result = await_engine(dial, ssh, ends[0], err);
    if (result == 0 && thread_start_detached(await_exit, ssh) < 0)
        result = error_errno(err, "cannot start a thread");
    if (result < 0) {
        fd_close(&ends[0]);
        kill(-ssh->pid, SIGKILL);
        reap(ssh);
    }
    return ends[0];
}

/* sshd drops connections at random while more than ten are logging in, as when a client starts all
 * of its servers. A random pause spreads them out. */
static int attempt_until_let_in(const struct ssh_dial *dial, struct error *failure) {
    int fd = attempt(dial, failure);
    for (int made = 1; fd < 0 && failure->kind == ERROR_TRY_AGAIN && made < ATTEMPTS_MAX; made++) {
        uint16_t random = 0;
        (void)platform_random(&random, sizeof random, NULL);
        clock_sleep_ms(RETRY_MIN_MS * made + random % RETRY_SPREAD_MS);
        fd = attempt(dial, failure);
    }
    if (fd < 0 && failure->kind == ERROR_TRY_AGAIN)
        failure->kind = ERROR_UNAVAILABLE;
    return fd;
}

int ssh_connect(const struct ssh_request *request, struct error *err) {
    const struct remote_address *address = request->address;
    AUTO_FREE char *program = program_find("ssh", (const char *const[]){NULL});
    if (program == NULL)
        return error_set(err, "the engine at %s needs ssh, which is not installed; install OpenSSH",
                         address->text);
    AUTO_STRV struct strv words = {0};
    strv_add(&words, program);
    add_words(address, &words);
    struct ssh_dial dial = {request, words.items, clock_ms() + (int64_t)request->limit_s * 1000};
    struct error failure = {0};
    int fd = attempt_until_let_in(&dial, &failure);
    if (fd >= 0)
        return fd;
    error_format_context(&failure, "cannot reach the engine at %s", address->text);
    return error_copy(err, &failure);
}
