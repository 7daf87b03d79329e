/* A hostile box and its peers take turns at four connections. An input is a list of steps: an
 * action, a connection, a length, and that many bytes.
 *
 * This file stands in for egress/dial.c, so nothing is resolved and a peer is a socket pair. */
#include <stdio.h>

#include "egress/dial.h"
#include "egress/hello.h"
#include "fuzz/fuzz.h"
#include "unit/egress/box_end.h"

#define SLOTS 4
#define ALLOWED "a.test"

/* What is known of one stream's current connection. */
struct dial {
    dial_handler handler; /* while the dial is under way */
    void *context;
    int peer;
    bool is_open;        /* the box has asked for it, and the host has not closed it */
    bool has_eof;        /* from the host */
    size_t unpaid;       /* bytes from the host that the box has given no credit for */
    struct buf from_box; /* all that the box has sent */
    size_t reached_peer; /* how much of that the peer has read */
    struct buf from_peer;
    size_t reached_box;
};

static struct box_end box;
static struct dial slots[SLOTS];
static struct dial *current; /* the one that this step is about */
static long unreported;

static uint16_t stream_of(const struct dial *slot) {
    return (uint16_t)(STREAM_FIRST_CONNECTION + (slot - slots));
}

static void clear(struct dial *slot) {
    fd_close(&slot->peer);
    buf_free(&slot->from_box);
    buf_free(&slot->from_peer);
    *slot = (struct dial){.peer = -1};
}

/* Bytes have to come out as they went in. */
static void require_next(const struct buf *sent, size_t *reached, struct span bytes) {
    require(bytes.len <= sent->len - *reached);
    require(bytes.len == 0 || memcmp(sent->data + *reached, bytes.ptr, bytes.len) == 0);
    *reached += bytes.len;
}

struct dial *dial_start(uv_loop_t *loop, const char *name, uint16_t port, enum address_scope scope,
                        dial_handler handler, void *context, struct error *err) {
    (void)loop, (void)err;
    char hello_name[HOST_NAME_BYTES];
    require(strcmp(name, ALLOWED) == 0 && scope == ADDRESS_SCOPE_PUBLIC);
    require(port == PORT_HTTP || port == PORT_HTTPS);
    require(port == PORT_HTTP ||
            (hello_read(buf_view(&current->from_box), hello_name) == HELLO_NAMED &&
             strcmp(hello_name, ALLOWED) == 0));
    require(current->handler == NULL && current->peer < 0);
    current->handler = handler;
    current->context = context;
    return current;
}

void dial_cancel(struct dial *dial) {
    if (dial == NULL)
        return;
    require(dial->handler != NULL);
    dial->handler = NULL;
}

static void end_dial(uint8_t choice) {
    static const enum address_class refusals[] = {ADDRESS_PUBLIC, ADDRESS_PRIVATE, ADDRESS_FAKE_IP,
                                                  ADDRESS_FORBIDDEN};
    struct dial_result result = {.fd = -1, .failure = {.text = "no route"}};
    dial_handler handler = current->handler;
    if (handler == NULL)
        return;
    current->handler = NULL;
    if (choice > 0) {
        result.refused = refusals[choice % COUNT_OF(refusals)];
    } else {
        int ends[2];
        int small = 1; /* so that a backlog builds up soon */
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        require(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &small, sizeof small) == 0);
        require(fd_set_nonblocking(ends[0], true) == 0);
        current->peer = ends[0];
        result.fd = ends[1];
    }
    handler(current->context, &result);
}

static void check_frame(const struct frame *frame) {
    if (frame->type == FRAME_ANSWER)
        return;
    require(frame->stream >= STREAM_FIRST_CONNECTION &&
            frame->stream < STREAM_FIRST_CONNECTION + SLOTS);
    struct dial *slot = &slots[frame->stream - STREAM_FIRST_CONNECTION];
    require(slot->is_open);
    if (frame->type == FRAME_CLOSE) {
        slot->is_open = false;
    } else if (frame->type == FRAME_EOF) {
        require(!slot->has_eof && slot->reached_box == slot->from_peer.len);
        slot->has_eof = true;
    } else if (frame->type == FRAME_DATA) {
        require_next(&slot->from_peer, &slot->reached_box, frame->payload);
        slot->unpaid += frame->payload.len;
        require(slot->unpaid <= CONNECTION_WINDOW_BYTES);
    }
}

/* Every connection is reported exactly once as it ends. A look-up has no port. */
static void count_report(void *context, const struct attempt *attempt) {
    (void)context;
    if (!attempt->is_beginning && attempt->port != 0)
        require(--unreported >= 0);
}

static void ask_to_connect(struct span name, uint16_t port) {
    char canonical[HOST_NAME_BYTES];
    bool is_free = box.egress.connections[current - slots] == NULL;
    if (is_free && host_name_read(name, canonical)) {
        require(!current->is_open && current->handler == NULL);
        clear(current);
        current->is_open = true;
        unreported++;
    }
    box_connect(&box, stream_of(current), name, port);
}

static void box_writes(struct span bytes) {
    buf_add_span(&current->from_box, bytes);
    init_send(&box.init, FRAME_DATA, stream_of(current), bytes);
}

static void box_gives_credit(size_t count) {
    current->unpaid -= min_size(count, current->unpaid);
    init_send_number(&box.init, FRAME_CREDIT, stream_of(current), (uint32_t)count);
}

static void peer_writes(struct span bytes) {
    ssize_t count = write(current->peer, bytes.ptr, bytes.len);
    if (count > 0)
        buf_add(&current->from_peer, bytes.ptr, (size_t)count);
}

static void peer_reads(void) {
    static char bytes[FRAME_MAX_BYTES];
    ssize_t count = read(current->peer, bytes, sizeof bytes);
    if (count > 0)
        require_next(&current->from_box, &current->reached_peer,
                     (struct span){bytes, (size_t)count});
}

/* A capital letter is the peer's, or the network's. */
static void act(char action, struct span bytes) {
    static const char zeros[FRAME_MAX_BYTES];
    static const struct span block = {zeros, sizeof zeros};
    switch (action) {
    case 'c':
        ask_to_connect(bytes, PORT_HTTP);
        break;
    case 't':
        ask_to_connect(bytes, PORT_HTTPS);
        break;
    case 'o':
        ask_to_connect(bytes, 22);
        break;
    case 'l':
        init_send(&box.init, FRAME_LOOKUP, 0, bytes);
        break;
    case 'w':
        box_writes(bytes);
        break;
    case 'b':
        box_writes(block);
        break;
    case 'e':
        init_send(&box.init, FRAME_EOF, stream_of(current), SPAN_NONE);
        break;
    case 'p':
        box_gives_credit(current->unpaid + bytes.len);
        break;
    case 'x':
        init_send_number(&box.init, FRAME_CLOSE, stream_of(current), (uint32_t)bytes.len);
        break;
    case 'D':
        end_dial((uint8_t)bytes.len);
        break;
    case 'W':
        peer_writes(bytes);
        break;
    case 'B':
        peer_writes(block);
        break;
    case 'R':
        peer_reads();
        break;
    case 'E':
        (void)shutdown(current->peer, SHUT_WR);
        break;
    case 'S':
        (void)shutdown(current->peer, SHUT_RD);
        break;
    case 'X':
        fd_close(&current->peer);
        break;
    default:
        break;
    }
}

FUZZ(input) {
    static struct host_rule rule = {.name = ALLOWED};
    static const struct spec spec = {.network = NETWORK_ALLOWLIST, .hosts = {&rule, 1}};
    box = (struct box_end){.on_frame = check_frame, .on_report = count_report};
    box_open(&box, &spec);
    for (size_t i = 0; i < SLOTS; i++)
        slots[i] = (struct dial){.peer = -1};
    while (input.len >= 3 && !box.is_cut_off) {
        struct span bytes = span_head(span_skip(input, 3), (uint8_t)input.ptr[2]);
        current = &slots[(uint8_t)input.ptr[1] % SLOTS];
        act(input.ptr[0], bytes);
        do
            box_turn(&box);
        while (queue_len(&box.init.unsent) > 0 && !box.is_cut_off);
        require(channel_backlog(box.egress.channel, stream_of(current)) <= CONNECTION_WINDOW_BYTES);
        input = span_skip(input, 3 + bytes.len);
    }
    box_close(&box);
    require(unreported == 0);
    for (size_t i = 0; i < SLOTS; i++) {
        require(slots[i].handler == NULL);
        clear(&slots[i]);
    }
}
