#include "init/dns_resolver.h"

#include "base/text.h"
#include "wire/paths.h"
#include "wire/setup.h"

#define DNS_PORT 53
#define PACKET_MAX_BYTES 512

static int open_localhost(struct listener_table *table, struct span setup, struct error *err) {
    uint64_t port;
    while (text_to_uint(span_of(setup_next(&setup, SETUP_LOCALHOST)), UINT16_MAX, &port))
        if (listener_table_add_localhost(table, (uint16_t)port, err) < 0)
            return -1;
    return 0;
}

int dns_resolver_open(struct dns_resolver *resolver, struct span setup, struct error *err) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(DNS_PORT),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    resolver->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (resolver->socket < 0 ||
        bind(resolver->socket, (struct sockaddr *)&address, sizeof address) < 0)
        return error_errno(err, "cannot start the box's resolver");
    resolver->is_open = listener_table_open(&resolver->listeners, err) == 0;
    return resolver->is_open ? open_localhost(&resolver->listeners, setup, err) : -1;
}

static struct lookup *free_lookup(struct dns_resolver *resolver) {
    for (size_t i = 0; i < LOOKUPS_MAX; i++)
        if (!resolver->lookups[i].is_waiting)
            return &resolver->lookups[i];
    return NULL;
}

/* A reply that cannot be sent is lost, as on any network. */
static void send_reply(const struct dns_resolver *resolver, struct lookup *lookup,
                       const unsigned char *packet, size_t len) {
    (void)sendto(resolver->socket, packet, len, 0, (struct sockaddr *)&lookup->asker,
                 sizeof lookup->asker);
    lookup->is_waiting = false;
}

static void reply(const struct dns_resolver *resolver, struct lookup *lookup, uint32_t address) {
    unsigned char packet[DNS_REPLY_MAX_BYTES];
    send_reply(resolver, lookup, packet, dns_reply(&lookup->query, address, packet));
}

static void reply_with_records(const struct dns_resolver *resolver, struct lookup *lookup,
                               struct span payload) {
    unsigned char packet[DNS_REPLY_MAX_BYTES];
    send_reply(resolver, lookup, packet, dns_reply_with_records(&lookup->query, payload, packet));
}

static void ask_host(struct dns_resolver *resolver, struct init_channel *channel,
                     struct lookup *lookup) {
    char payload[4 + DNS_NAME_BYTES];
    struct span name = span_of(lookup->query.name);
    uint16_t slot = (uint16_t)(lookup - resolver->lookups);
    lookup->is_waiting = true;
    if (lookup->query.type == RECORD_A) {
        init_channel_send(channel, FRAME_LOOKUP, slot, name);
        return;
    }
    frame_number(payload, lookup->query.type);
    memcpy(payload + 4, name.ptr, name.len);
    init_channel_send(channel, FRAME_QUERY, slot, (struct span){payload, 4 + name.len});
}

static bool is_the_box(const char *name) {
    return strcmp(name, "localhost") == 0 || text_ends(name, ".localhost") ||
           strcmp(name, BOX_HOSTNAME) == 0;
}

static void take_query(struct dns_resolver *resolver, struct init_channel *channel,
                       struct lookup *lookup) {
    char packet[PACKET_MAX_BYTES];
    socklen_t asker_len = sizeof lookup->asker;
    ssize_t count = recvfrom(resolver->socket, packet, sizeof packet, 0,
                             (struct sockaddr *)&lookup->asker, &asker_len);
    if (count < 0 || !dns_parse((struct span){packet, (size_t)count}, &lookup->query))
        return;
    const char *name = lookup->query.name;
    uint32_t address =
        is_the_box(name) ? INADDR_LOOPBACK : listener_table_find(&resolver->listeners, name);
    uint16_t type = lookup->query.type;
    /* Also for a name that has listeners, as `mcp-box allow` may have added a port since. */
    bool is_for_host =
        (type == RECORD_A || type == RECORD_SRV || type == RECORD_TXT) && !is_the_box(name);
    if (is_for_host && name[0] != '\0' && !channel->closed)
        ask_host(resolver, channel, lookup);
    else
        reply(resolver, lookup, address);
}

void dns_resolver_take_answer(struct dns_resolver *resolver, const struct frame *answer) {
    if (answer->stream >= LOOKUPS_MAX || !resolver->lookups[answer->stream].is_waiting)
        return;
    struct lookup *lookup = &resolver->lookups[answer->stream];
    if (answer->type == FRAME_RECORDS)
        reply_with_records(resolver, lookup, answer->payload);
    else if (answer->payload.len == 0)
        reply(resolver, lookup, 0);
    else
        reply(resolver, lookup,
              listener_table_add(&resolver->listeners, lookup->query.name, answer->payload));
}

/* What there is no room for waits in the kernel's queues. */
void dns_resolver_prepare(struct dns_resolver *resolver, const struct init_channel *channel,
                          struct pollfd polls[RESOLVER_POLL_COUNT]) {
    bool takes_queries = resolver->is_open && free_lookup(resolver) != NULL;
    bool takes_connections =
        resolver->is_open && init_channel_free_connection(channel) != STREAM_NONE;
    polls[0] = (struct pollfd){.fd = takes_queries ? resolver->socket : -1, .events = POLLIN};
    polls[1] =
        (struct pollfd){.fd = takes_connections ? resolver->listeners.epoll : -1, .events = POLLIN};
}

void dns_resolver_handle(struct dns_resolver *resolver, struct init_channel *channel,
                         const struct pollfd polls[RESOLVER_POLL_COUNT]) {
    struct lookup *lookup = polls[0].revents != 0 ? free_lookup(resolver) : NULL;
    if (lookup != NULL)
        take_query(resolver, channel, lookup);
    if (polls[1].revents != 0)
        listener_table_accept(&resolver->listeners, channel);
}

bool dns_resolver_is_busy(const struct dns_resolver *resolver, const struct init_channel *channel) {
    for (size_t id = STREAM_FIRST_CONNECTION; id < STREAM_FIRST_INBOUND; id++)
        if (channel->streams[id].fd >= 0 || channel->streams[id].awaits_close)
            return true;
    for (size_t id = STREAM_FIRST_INBOUND; id < STREAM_COUNT; id++)
        if (channel->streams[id].reading)
            return true;
    return resolver->is_open &&
           poll(&(struct pollfd){.fd = resolver->listeners.epoll, .events = POLLIN}, 1, 0) > 0;
}
