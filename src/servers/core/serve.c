/* The process around a server: stdin, stdout, signals and the way out. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lines.h"
#include "servers/core/cut.h"
#include "servers/core/pool.h"

#define READ_BYTES (64 * KIB)
/* Together under the 2 s that clients allow between closing stdin and sending TERM. */
#define FINISH_MS 1000 /* for calls to end by themselves after the input has */
#define STOP_MS 800    /* for cancelled calls to tidy up */

static void send_reply(const struct buf *reply);

static struct mcp_pool pool = MCP_POOL(NULL, send_reply);
static sigset_t stop_signals;

static void send_reply(const struct buf *reply) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    /* With a reply lost the client would wait for ever; an exit it can see. */
    if (reply->failed || fd_write_all(STDOUT_FILENO, buf_view(reply), -1) < 0)
        kill(getpid(), SIGTERM);
    pthread_mutex_unlock(&lock);
}

/* _exit, since exit handlers would pull libraries from under a call that is still running. */
_Noreturn static void shut_down(int status) {
    mcp_pool_close(&pool);
    mcp_pool_wait(&pool, STOP_MS);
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

static void handle_line(struct span line, struct buf *reply) {
    struct mcp_request request;
    struct error err;
    enum mcp_action action = mcp_decide(pool.server, line, &request, reply);
    if (action == MCP_CANCEL)
        mcp_pool_cancel(&pool, request.id);
    if (action == MCP_CALL && mcp_pool_submit(&pool, &request, &err) < 0)
        mcp_put_failure(reply, pool.server, &request, err.text);
}

static void handle_input(struct lines *lines, struct span input) {
    struct span line;
    for (enum line_kind kind; (kind = lines_next(lines, &input, &line)) != LINE_NONE;) {
        AUTO_BUF struct buf reply = {0};
        if (kind == LINE_TOO_LONG)
            mcp_put_too_long(&reply, line);
        else
            handle_line(line, &reply);
        if (reply.len > 0 || reply.failed)
            send_reply(&reply);
    }
}

/* 0 at the end of input, or -1 with errno. */
static int read_input(void) {
    static char chunk[READ_BYTES];
    static struct lines lines = {.max_bytes = MESSAGE_MAX_BYTES};
    if (fd_set_nonblocking(STDIN_FILENO, false) < 0)
        return -1;
    for (ssize_t count; (count = read(STDIN_FILENO, chunk, sizeof chunk)) != 0;) {
        if (count > 0)
            handle_input(&lines, (struct span){chunk, (size_t)count});
        else if (errno != EINTR)
            return -1;
    }
    handle_input(&lines, span_of("\n"));
    return 0;
}

_Noreturn void mcp_main(const struct mcp_server *server) {
    cut_learn_secrets();
    pool.server = server;
    errno = watch_signals();
    if (errno != 0 || read_input() < 0) {
        fprintf(stderr, "%s: cannot serve on stdin: %s\n", server->name, strerror(errno));
        shut_down(1);
    }
    mcp_pool_wait(&pool, FINISH_MS);
    shut_down(0);
}
