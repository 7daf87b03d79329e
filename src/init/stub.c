#include "init/stub.h"

#include "base/text.h"
#include "wire/paths.h"

#define DNS_PORT 53
#define PACKET_MAX_BYTES 512

int stub_open(struct stub *stub, struct error *err) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(DNS_PORT),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    stub->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (stub->socket < 0 || bind(stub->socket, (struct sockaddr *)&address, sizeof address) < 0)
        return error_errno(err, "cannot start the box's resolver");
    stub->is_open = gates_open(&stub->gates, err) == 0;
    return stub->is_open ? 0 : -1;
}

static struct lookup *free_lookup(struct stub *stub) {
    for (size_t i = 0; i < LOOKUPS_MAX; i++)
        if (!stub->lookups[i].is_waiting)
            return &stub->lookups[i];
    return NULL;
}

/* A reply that cannot be sent is lost, as on any network. */
static void reply(const struct stub *stub, struct lookup *lookup, uint32_t address) {
    unsigned char packet[DNS_REPLY_MAX_BYTES];
    size_t len = dns_reply(&lookup->query, address, packet);
    (void)sendto(stub->socket, packet, len, 0, (struct sockaddr *)&lookup->asker,
                 sizeof lookup->asker);
    lookup->is_waiting = false;
}

static bool is_the_box(const char *name) {
    return strcmp(name, "localhost") == 0 || text_ends(name, ".localhost") ||
           strcmp(name, BOX_HOSTNAME) == 0;
}

static void take_query(struct stub *stub, struct link *link, struct lookup *lookup) {
    char packet[PACKET_MAX_BYTES];
    socklen_t asker_len = sizeof lookup->asker;
    ssize_t count = recvfrom(stub->socket, packet, sizeof packet, 0,
                             (struct sockaddr *)&lookup->asker, &asker_len);
    if (count < 0 || !dns_parse((struct span){packet, (size_t)count}, &lookup->query))
        return;
    const char *name = lookup->query.name;
    uint32_t address = is_the_box(name) ? INADDR_LOOPBACK : gates_find(&stub->gates, name);
    if (address != 0 || !lookup->query.wants_address || name[0] == '\0' || link->closed) {
        reply(stub, lookup, address);
        return;
    }
    lookup->is_waiting = true;
    link_send(link, FRAME_LOOKUP, (uint16_t)(lookup - stub->lookups), span_of(name));
}

void stub_take_answer(struct stub *stub, const struct frame *answer) {
    if (answer->stream >= LOOKUPS_MAX || !stub->lookups[answer->stream].is_waiting)
        return;
    struct lookup *lookup = &stub->lookups[answer->stream];
    reply(stub, lookup,
          answer->payload.len > 0 ? gates_add(&stub->gates, lookup->query.name, answer->payload)
                                  : 0);
}

/* What there is no room for waits in the kernel's queues. */
void stub_prepare(struct stub *stub, const struct link *link,
                  struct pollfd polls[STUB_POLL_COUNT]) {
    bool takes_queries = stub->is_open && free_lookup(stub) != NULL;
    bool takes_connections = stub->is_open && link_free_connection(link) != STREAM_NONE;
    polls[0] = (struct pollfd){.fd = takes_queries ? stub->socket : -1, .events = POLLIN};
    polls[1] = (struct pollfd){.fd = takes_connections ? stub->gates.epoll : -1, .events = POLLIN};
}

void stub_handle(struct stub *stub, struct link *link, const struct pollfd polls[STUB_POLL_COUNT]) {
    struct lookup *lookup = polls[0].revents != 0 ? free_lookup(stub) : NULL;
    if (lookup != NULL)
        take_query(stub, link, lookup);
    if (polls[1].revents != 0)
        gates_accept(&stub->gates, link);
}

bool stub_is_busy(const struct stub *stub, const struct link *link) {
    for (size_t id = STREAM_FIRST_CONNECTION; id < STREAM_COUNT; id++)
        if (link->streams[id].fd >= 0 || link->streams[id].awaits_close)
            return true;
    return stub->is_open &&
           poll(&(struct pollfd){.fd = stub->gates.epoll, .events = POLLIN}, 1, 0) > 0;
}
