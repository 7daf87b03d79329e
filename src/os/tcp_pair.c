#include "os/tcp_pair.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "base/file.h"

#define ACCEPT_LIMIT_MS 1000 /* loopback answers at once */

/* Takes over `fd`, which may be -1. Returns it, or -1. */
static int set_up(int fd) {
    if (fd >= 0 && (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 || fd_set_nonblocking(fd, true) < 0))
        fd_close(&fd);
    if (fd >= 0)
        (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static int read_address(int fd, struct sockaddr_in *address) {
    return getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address});
}

static int listen_on_loopback(struct sockaddr_in *address) {
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = set_up(socket(AF_INET, SOCK_STREAM, 0));
    int result = fd >= 0 ? bind(fd, (struct sockaddr *)address, sizeof *address) : -1;
    if (result == 0)
        result = listen(fd, 1);
    if (result == 0)
        result = read_address(fd, address);
    if (result < 0)
        fd_close(&fd);
    return fd;
}

static int begin_connecting(const struct sockaddr_in *address) {
    int fd = set_up(socket(AF_INET, SOCK_STREAM, 0));
    if (fd >= 0 && connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 &&
        errno != EINPROGRESS)
        fd_close(&fd);
    return fd;
}

/* Fails if another program on this machine has got in first. */
static int accept_from(int listener, int client) {
    struct sockaddr_in ours = {0};
    struct sockaddr_in peer = {0};
    if (read_address(client, &ours) < 0)
        return -1;
    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, ACCEPT_LIMIT_MS) < 1)
        return -1;
    int fd = set_up(accept(listener, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}));
    if (peer.sin_port != ours.sin_port || peer.sin_addr.s_addr != ours.sin_addr.s_addr)
        fd_close(&fd);
    return fd;
}

int tcp_pair(int ends[2]) {
    struct sockaddr_in address;
    AUTO_FD int listener = listen_on_loopback(&address);
    ends[0] = listener >= 0 ? begin_connecting(&address) : -1;
    ends[1] = ends[0] >= 0 ? accept_from(listener, ends[0]) : -1;
    if (ends[1] >= 0)
        return 0;
    fd_close(&ends[0]);
    return -1;
}
