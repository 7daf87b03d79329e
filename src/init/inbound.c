#include "init/inbound.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "init/name_listeners.h"

/* Loopback answers at once, unless the listener's queue is full. */
#define ANSWER_WAIT_MS 20
#define TABLE_HEAD_BYTES (256 * KIB) /* the listeners come first */
#define STATE_LISTEN "0A"
#define IPV4_DIGITS 8

/* A socket that is connected, or still waits for its listener; or -1. */
static int connect_to(const struct sockaddr *address, socklen_t address_len) {
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int cause = connect(fd, address, address_len) == 0 ? 0 : errno;
    if (cause == EINPROGRESS) {
        (void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, ANSWER_WAIT_MS);
        (void)getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    if (cause != 0)
        fd_close(&fd);
    return fd;
}

static int connect_to_loopback(uint16_t port) {
    struct sockaddr_in ipv4 = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in6 ipv6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = connect_to((struct sockaddr *)&ipv4, sizeof ipv4);
    return fd >= 0 ? fd : connect_to((struct sockaddr *)&ipv6, sizeof ipv6);
}

void inbound_dial(struct init_channel *channel, const struct frame *frame) {
    uint32_t port;
    uint16_t id = frame->stream;
    if (id < STREAM_FIRST_INBOUND || id >= STREAM_COUNT || channel->streams[id].fd >= 0 ||
        !frame_read_number(frame->payload, &port))
        return;
    int fd = connect_to_loopback((uint16_t)port);
    if (fd < 0 ||
        init_channel_attach(channel, id, fd, POLLIN | POLLOUT, CONNECTION_WINDOW_BYTES, NULL) < 0)
        init_channel_send_number(channel, FRAME_CLOSE, id, CLOSE_REFUSED);
}

static struct span next_field(struct span *rest) {
    struct span field = SPAN_NONE;
    while (field.len == 0 && text_split(rest, ' ', &field))
        continue;
    return field;
}

static uint32_t read_hex(struct span digits) {
    uint32_t number = 0;
    for (size_t i = 0; i < digits.len; i++)
        number = number << 4 | ((uint32_t)text_hex_value(digits.ptr[i]) & 0xF);
    return number;
}

/* A line is "NUMBER: ADDRESS:PORT PEER:PORT STATE ...", in hexadecimal. */
uint16_t inbound_listening_port(struct span line) {
    struct span address;
    (void)next_field(&line);
    struct span local = next_field(&line);
    (void)next_field(&line);
    if (!span_is(next_field(&line), STATE_LISTEN) || !text_split(&local, ':', &address))
        return 0;
    if (address.len == IPV4_DIGITS && listener_table_owns(ntohl(read_hex(address))))
        return 0;
    return (uint16_t)read_hex(local);
}

struct port_list {
    uint16_t ports[LISTENING_PORTS_MAX];
    size_t count;
};

static void add_port(struct port_list *list, uint16_t port) {
    for (size_t i = 0; i < list->count; i++)
        if (list->ports[i] == port)
            return;
    if (port != 0 && list->count < LISTENING_PORTS_MAX)
        list->ports[list->count++] = port;
}

/* A table that is absent or over the limit yields what has been read of it. */
static void read_table(const char *path, struct port_list *list) {
    AUTO_BUF struct buf table = {0};
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        (void)fd_read_all(fd, TABLE_HEAD_BYTES, &table);
    struct span line;
    for (struct span rest = buf_view(&table); text_split(&rest, '\n', &line);)
        add_port(list, inbound_listening_port(line));
}

static bool has_unread_input(const struct init_stream *input) {
    int unread = 0;
    return queue_len(&input->pending) > 0 ||
           (ioctl(input->fd, FIONREAD, &unread) == 0 && unread > 0);
}

void inbound_list_ports(struct init_channel *channel) {
    struct port_list list = {0};
    char payload[4 * (1 + LISTENING_PORTS_MAX)];
    read_table("/proc/net/tcp", &list);
    read_table("/proc/net/tcp6", &list);
    frame_number(payload, has_unread_input(&channel->streams[STREAM_STDIN]));
    for (size_t i = 0; i < list.count; i++)
        frame_number(payload + 4 * (1 + i), list.ports[i]);
    init_channel_send(channel, FRAME_PORTS, STREAM_NONE,
                      (struct span){payload, 4 * (1 + list.count)});
}
