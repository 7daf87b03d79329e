#include "servers/shell/background.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"

/* Past these a pipe is closed, and a group is left to end with the box. */
#define MAX_PIPES 512 /* half of the usual limit on open files */
#define MAX_GROUPS 1024
#define PRUNE_MS 1000 /* an empty group is forgotten long before its number comes round again */

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int poller = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the three below */
static size_t pipe_count;
static pid_t groups[MAX_GROUPS];
static size_t group_count;

/* Forgets the groups that are empty. */
static void signal_groups(int number) {
    pthread_mutex_lock(&lock);
    for (size_t i = group_count; i-- > 0;)
        if (kill(-groups[i], number) < 0)
            groups[i] = groups[--group_count];
    pthread_mutex_unlock(&lock);
}

static void discard(int fd) {
    static char scrap[64 * KIB];
    ssize_t count = read(fd, scrap, sizeof scrap);
    if (count > 0 || (count < 0 && errno == EINTR))
        return;
    pthread_mutex_lock(&lock);
    epoll_ctl(poller, EPOLL_CTL_DEL, fd, NULL);
    fd_close(&fd);
    pipe_count--;
    pthread_mutex_unlock(&lock);
}

static void *drain_outputs(void *unused) {
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(poller, &event, 1, PRUNE_MS) == 1)
            discard(event.data.fd);
        signal_groups(0);
    }
    return unused;
}

static void start(void) {
    pthread_t thread;
    poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller >= 0 && pthread_create(&thread, NULL, drain_outputs, NULL) != 0)
        fd_close(&poller);
}

void shell_background_drain(int *fd) {
    if (*fd < 0)
        return;
    pthread_once(&once, start);
    struct epoll_event event = {.events = EPOLLIN, .data.fd = *fd};
    pthread_mutex_lock(&lock);
    if (pipe_count < MAX_PIPES && epoll_ctl(poller, EPOLL_CTL_ADD, *fd, &event) == 0) {
        pipe_count++;
        *fd = -1;
    }
    pthread_mutex_unlock(&lock);
    fd_close(fd);
}

void shell_background_track(pid_t group) {
    if (kill(-group, 0) < 0)
        return;
    pthread_once(&once, start);
    pthread_mutex_lock(&lock);
    if (poller >= 0 && group_count < MAX_GROUPS)
        groups[group_count++] = group;
    pthread_mutex_unlock(&lock);
}

void shell_background_kill(void) {
    signal_groups(SIGKILL);
}
