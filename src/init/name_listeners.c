#include "init/name_listeners.h"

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

int listener_table_open(struct listener_table *table, struct error *err) {
    table->epoll = epoll_create1(EPOLL_CLOEXEC);
    return table->epoll >= 0 ? 0 : error_errno(err, "cannot set up the box's network");
}

bool listener_table_owns(uint32_t address) {
    return address - FIRST_ADDRESS < ADDRESS_COUNT;
}

static struct listened_name *find_entry(struct listener_table *table, const char *name) {
    for (struct listened_name *entry = table->all;
         entry < table->all + min_size(table->opened, LISTENED_NAMES_MAX); entry++) {
        if (strcmp(entry->name, name) == 0) {
            entry->last_used = ++table->uses;
            return entry;
        }
    }
    return NULL;
}

uint32_t listener_table_find(struct listener_table *table, const char *name) {
    const struct listened_name *entry = find_entry(table, name);
    return entry != NULL ? entry->address : 0;
}

/* 0, or -1 with errno. */
static int listen_at(struct listener_table *table, struct listened_name *entry,
                     const struct sockaddr *address, socklen_t address_len, uint16_t port) {
    /* The event carries the entry's index, the listener's index and the port, for accept_one. */
    struct epoll_event event = {.events = EPOLLIN,
                                .data.u64 = (uint64_t)(entry - table->all) << 32 |
                                            entry->listener_count << 16 | port};
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int result = fd >= 0 ? setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) : -1;
    if (result == 0)
        result = bind(fd, address, address_len);
    if (result == 0)
        result = listen(fd, SOMAXCONN);
    if (result == 0)
        result = epoll_ctl(table->epoll, EPOLL_CTL_ADD, fd, &event);
    if (result < 0) {
        fd_close(&fd);
        return -1;
    }
    entry->ports[entry->listener_count] = port;
    entry->listeners[entry->listener_count++] = fd;
    return 0;
}

static int listen_on(struct listener_table *table, struct listened_name *entry, uint16_t port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(entry->address)};
    return listen_at(table, entry, (struct sockaddr *)&address, sizeof address, port);
}

int listener_table_add_localhost(struct listener_table *table, uint16_t port, struct error *err) {
    struct listened_name *entry = &table->all[LISTENED_NAMES_MAX];
    struct sockaddr_in6 ipv6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    snprintf(entry->name, sizeof entry->name, "localhost");
    entry->address = INADDR_LOOPBACK;
    if (entry->listener_count + 2 > LISTENERS_MAX)
        return error_set(err, "too many ports of localhost are allowed");
    /* Nothing else runs yet, so a port that is in use has been named twice. */
    if (listen_on(table, entry, port) < 0 && errno != EADDRINUSE)
        return error_errno(err, "cannot listen on localhost:%u in the box", port);
    (void)listen_at(table, entry, (struct sockaddr *)&ipv6, sizeof ipv6, port);
    return 0;
}

/* An unused entry, or else the one that was used longest ago, with its listeners closed. */
static struct listened_name *take_entry(struct listener_table *table) {
    if (table->opened < LISTENED_NAMES_MAX)
        return &table->all[table->opened];
    struct listened_name *oldest = table->all;
    for (struct listened_name *entry = table->all; entry < table->all + LISTENED_NAMES_MAX; entry++)
        if (entry->last_used < oldest->last_used)
            oldest = entry;
    while (oldest->listener_count > 0)
        fd_close(&oldest->listeners[--oldest->listener_count]);
    return oldest;
}

static struct listened_name *add_entry(struct listener_table *table, const char *name) {
    struct listened_name *entry = take_entry(table);
    snprintf(entry->name, sizeof entry->name, "%s", name);
    entry->address = FIRST_ADDRESS + table->opened++ % ADDRESS_COUNT;
    entry->last_used = ++table->uses;
    return entry;
}

static bool listens_on(const struct listened_name *entry, uint32_t port) {
    for (size_t i = 0; i < entry->listener_count; i++)
        if (entry->ports[i] == port)
            return true;
    return false;
}

uint32_t listener_table_add(struct listener_table *table, const char *name, struct span ports) {
    struct listened_name *entry = find_entry(table, name);
    if (entry == NULL)
        entry = add_entry(table, name);
    /* A port that cannot be had, as when the server has it on every address, is left closed. */
    for (uint32_t port;
         entry->listener_count < ANSWER_PORTS_MAX && frame_read_number(span_head(ports, 4), &port);
         ports = span_skip(ports, 4))
        if (!listens_on(entry, port))
            (void)listen_on(table, entry, (uint16_t)port);
    return entry->address;
}

static void accept_one(struct listener_table *table, uint64_t place, uint16_t id,
                       struct init_channel *channel) {
    struct listened_name *entry = &table->all[place >> 32];
    int *listener = &entry->listeners[(uint16_t)(place >> 16)];
    int fd = accept4(*listener, NULL, NULL, SOCK_CLOEXEC);
    /* Out of descriptors: refusing is better than waking for it again and again. */
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        fd_close(listener);
    if (fd < 0 ||
        init_channel_attach(channel, id, fd, POLLIN | POLLOUT, CONNECTION_WINDOW_BYTES, NULL) < 0)
        return;
    char payload[4 + DNS_NAME_BYTES];
    size_t name_len = strlen(entry->name);
    frame_number(payload, (uint16_t)place);
    memcpy(payload + 4, entry->name, name_len);
    init_channel_send(channel, FRAME_CONNECT, id, (struct span){payload, 4 + name_len});
    entry->last_used = ++table->uses;
}

void listener_table_accept(struct listener_table *table, struct init_channel *channel) {
    struct epoll_event event;
    uint16_t id;
    for (int turn = 0;
         turn < ACCEPTS_PER_TURN && (id = init_channel_free_connection(channel)) != STREAM_NONE &&
         epoll_wait(table->epoll, &event, 1, 0) == 1;
         turn++)
        accept_one(table, event.data.u64, id, channel);
}
