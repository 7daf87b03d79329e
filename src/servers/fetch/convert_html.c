#include "servers/fetch/convert_html.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "servers/fetch/page.h"

/* Processor time: many times what an ordinary page of that size takes. */
#define BASE_CPU_S 2
#define BYTES_PER_CPU_S MIB
#define WALL_MAX_MS 25000 /* for a turn and the work, on a machine that is busy */
#define TURN_STEP_MS 2
#define REFUSED 3 /* the child's status when it wrote a reason in place of Markdown */

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* one tree in memory at a time */

_Noreturn static void run_child(struct span text, const char *url, int fd) {
    rlim_t seconds = BASE_CPU_S + text.len / BYTES_PER_CPU_S;
    struct fetch_html html = {0};
    struct buf markdown = {0};
    struct error err;
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
        _exit(1);
    if (setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds + 1}) < 0)
        _exit(1);
    bool worked = fetch_html_parse(&html, text, &err) == 0;
    if (worked)
        worked = fetch_markdown(&html, url, &markdown, &err) == 0;
    if (fd_write_all(fd, worked ? buf_view(&markdown) : span_of(err.text), -1) < 0)
        _exit(1);
    _exit(worked ? 0 : REFUSED);
}

/* The child writes only when it is done. */
static bool collect(const struct builtin_call *call, int fd, int64_t deadline, struct buf *out) {
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = call->cancel_fd, .events = POLLIN}};
    while (poll(fds, COUNT_OF(fds), clock_left_ms(deadline)) < 0 && errno == EINTR)
        continue;
    return fds[0].revents != 0 && fd_read_all(fd, FETCH_MARKDOWN_MAX_BYTES, out) == 0;
}

static int convert_in_child(const struct builtin_call *call, struct span html, const char *url,
                            int64_t deadline, struct buf *out, struct error *err) {
    int ends[2];
    if (fd_pipe(ends) < 0)
        return error_errno(err, "cannot make a pipe");
    AUTO_FD int fd = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        fd_close(&fd);
        run_child(html, url, ends[1]);
    }
    fd_close(&ends[1]);
    if (pid < 0)
        return error_errno(err, "cannot start a process");
    bool is_complete = collect(call, fd, deadline, out);
    if (!is_complete)
        kill(pid, SIGKILL);
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!is_complete)
        return error_set(err, "it was not done in time");
    if (WIFEXITED(status) && WEXITSTATUS(status) == REFUSED)
        return error_set(err, "%s", buf_str(out));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU)
        return error_set(err, "it is nested too deeply or too tangled to parse in time");
    return status == 0 ? 0 : error_set(err, "the HTML parser failed on it, or ran out of memory");
}

int fetch_convert(const struct builtin_call *call, struct span html, const char *url,
                  struct buf *out, struct error *err) {
    int64_t deadline = clock_ms() + WALL_MAX_MS;
    for (; pthread_mutex_trylock(&turn) != 0; clock_sleep_ms(TURN_STEP_MS))
        if (call->cancelled || clock_left_ms(deadline) == 0)
            return error_set(err, "the server is busy with other pages");
    int status = convert_in_child(call, html, url, deadline, out, err);
    pthread_mutex_unlock(&turn);
    return status;
}
