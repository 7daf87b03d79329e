/* The process around a server: stdin, stdout, signals and the way out. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "servers/core/cut.h"
#include "servers/core/pool.h"

#define READ_BYTES (64 * KIB)
/* Together under the 2 s that clients allow between closing stdin and sending TERM. */
#define FINISH_MS 1000 /* for calls to end by themselves after the input has */
#define STOP_MS 800    /* for cancelled calls to tidy up */

static void send_reply(struct mcp_draft *reply);

static struct pool pool = POOL_OF(NULL, send_reply);
static sigset_t stop_signals;

static void send_reply(struct mcp_draft *reply) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    buf_add_char(&reply->text, '\n');
    pthread_mutex_lock(&lock);
    /* A client would wait for ever for a reply that is lost, but it notices an exit. */
    if (reply->text.failed || fd_write_all(STDOUT_FILENO, buf_view(&reply->text), -1) < 0)
        kill(getpid(), SIGTERM);
    pthread_mutex_unlock(&lock);
}

/* _exit, since exit handlers would pull libraries from under a call that is still running. */
_Noreturn static void shut_down(int status) {
    pool_close(&pool);
    pool_wait(&pool, STOP_MS);
    if (pool.server->finish != NULL)
        pool.server->finish();
    _exit(status);
}

/* A thread of its own, so that a signal is heeded even while stdout is blocked. */
static void *await_signal(void *unused) {
    int number;
    (void)unused;
    sigwait(&stop_signals, &number);
    shut_down(0);
}

/* Returns an errno. */
static int watch_signals(void) {
    pthread_t thread;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* left ignored by a parent, it would discard exit statuses */
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGHUP);
    int code = pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    return code != 0 ? code : pthread_create(&thread, NULL, await_signal, NULL);
}

static void handle_message(const struct mcp_message *message) {
    AUTO_DRAFT struct mcp_draft reply = {0};
    struct builtin_request request;
    struct error err;
    enum builtin_action action = protocol_decide(pool.server, message, &request, &reply);
    if (action == ACTION_REPLY) {
        send_reply(&reply);
    } else if (action == ACTION_CANCEL) {
        pool_cancel(&pool, request.id);
    } else if (action == ACTION_CALL && pool_submit(&pool, &request, &err) < 0) {
        protocol_write_failure(&reply, pool.server, &request, err.text);
        send_reply(&reply);
    }
}

static void handle_input(struct span input) {
    static struct mcp_reader reader = PROTOCOL_READER;
    for (struct mcp_message message; mcp_read(&reader, &input, &message);)
        handle_message(&message);
}

/* 0 at the end of input, or -1 with errno. */
static int read_input(void) {
    static char chunk[READ_BYTES];
    if (fd_set_nonblocking(STDIN_FILENO, false) < 0)
        return -1;
    for (ssize_t count; (count = read(STDIN_FILENO, chunk, sizeof chunk)) != 0;) {
        if (count > 0)
            handle_input((struct span){chunk, (size_t)count});
        else if (errno != EINTR)
            return -1;
    }
    handle_input(span_of("\n"));
    return 0;
}

_Noreturn void builtin_main(const struct builtin_server *server) {
    cut_learn_secrets();
    pool.server = server;
    errno = watch_signals();
    int status = errno == 0 ? read_input() : -1;
    if (status < 0) {
        fprintf(stderr, "%s: cannot serve on stdin: %s\n", server->name, strerror(errno));
        shut_down(1);
    }
    pool_wait(&pool, FINISH_MS);
    shut_down(0);
}
