#include "init/gates.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/file.h"

/* Addresses are not reused for a long time, so that a stale one fails instead of leading to
 * another name. */
#define FIRST_ADDRESS 0x7F400001U /* 127.64.0.1 */
#define ADDRESS_COUNT (1U << 22)
#define ACCEPTS_PER_TURN 32

int gates_open(struct gates *gates, struct error *err) {
    gates->epoll = epoll_create1(EPOLL_CLOEXEC);
    return gates->epoll >= 0 ? 0 : error_errno(err, "cannot set up the box's network");
}

uint32_t gates_find(struct gates *gates, const char *name) {
    for (struct gate *gate = gates->all; gate < gates->all + min_size(gates->opened, GATES_MAX);
         gate++) {
        if (strcmp(gate->name, name) == 0) {
            gate->last_used = ++gates->uses;
            return gate->address;
        }
    }
    return 0;
}

/* A port that cannot be had, as when the server has taken it on every address, is left closed. */
static void listen_on(struct gates *gates, struct gate *gate, uint16_t port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(gate->address)};
    struct epoll_event event = {.events = EPOLLIN,
                                .data.u64 = (uint64_t)(gate - gates->all) << 32 |
                                            gate->listener_count << 16 | port};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0 &&
        epoll_ctl(gates->epoll, EPOLL_CTL_ADD, fd, &event) == 0)
        gate->listeners[gate->listener_count++] = fd;
    else
        fd_close(&fd);
}

static struct gate *free_a_gate(struct gates *gates) {
    if (gates->opened < GATES_MAX)
        return &gates->all[gates->opened];
    struct gate *oldest = gates->all;
    for (struct gate *gate = gates->all; gate < gates->all + GATES_MAX; gate++)
        if (gate->last_used < oldest->last_used)
            oldest = gate;
    while (oldest->listener_count > 0)
        fd_close(&oldest->listeners[--oldest->listener_count]);
    return oldest;
}

uint32_t gates_add(struct gates *gates, const char *name, struct span ports) {
    uint32_t known = gates_find(gates, name);
    if (known != 0)
        return known;
    struct gate *gate = free_a_gate(gates);
    snprintf(gate->name, sizeof gate->name, "%s", name);
    gate->address = FIRST_ADDRESS + gates->opened++ % ADDRESS_COUNT;
    gate->last_used = ++gates->uses;
    for (uint32_t port;
         gate->listener_count < ANSWER_PORTS_MAX && frame_read_number(span_head(ports, 4), &port);
         ports = span_skip(ports, 4))
        listen_on(gates, gate, (uint16_t)port);
    return gate->address;
}

static void accept_one(struct gates *gates, uint64_t place, uint16_t id, struct link *link) {
    struct gate *gate = &gates->all[place >> 32];
    int *listener = &gate->listeners[(uint16_t)(place >> 16)];
    int fd = accept4(*listener, NULL, NULL, SOCK_CLOEXEC);
    /* Out of descriptors: refusing is better than waking for it again and again. */
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        fd_close(listener);
    struct error ignored;
    if (fd < 0 ||
        link_attach(link, id, fd, POLLIN | POLLOUT, CONNECTION_WINDOW_BYTES, &ignored) < 0)
        return;
    char payload[4 + DNS_NAME_BYTES];
    size_t name_len = strlen(gate->name);
    frame_number(payload, (uint16_t)place);
    memcpy(payload + 4, gate->name, name_len);
    link_send(link, FRAME_CONNECT, id, (struct span){payload, 4 + name_len});
    gate->last_used = ++gates->uses;
}

void gates_accept(struct gates *gates, struct link *link) {
    struct epoll_event event;
    uint16_t id;
    for (int turn = 0;
         turn < ACCEPTS_PER_TURN && (id = link_free_connection(link)) != STREAM_NONE &&
         epoll_wait(gates->epoll, &event, 1, 0) == 1;
         turn++)
        accept_one(gates, event.data.u64, id, link);
}
