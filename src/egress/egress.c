#include "egress/egress.h"

#include "base/file.h"
#include "egress/connection.h"
#include "egress/records.h"
#include "egress/renewal.h"

static void take_lookup(struct egress *egress, const struct frame *frame) {
    struct attempt refusal = {.is_refusal = true};
    uint16_t ports[ANSWER_PORTS_MAX];
    char payload[4 * ANSWER_PORTS_MAX];
    bool is_name = host_name_read(frame->payload, refusal.name);
    size_t count = is_name ? connection_ports(egress, refusal.name, true, ports) : 0;
    for (size_t i = 0; i < count; i++)
        frame_number(payload + 4 * i, ports[i]);
    if (count == 0) {
        /* A look-up has no port, and a rule for this machine needs one. */
        if (is_name && strcmp(refusal.name, HOST_DOCKER_INTERNAL) == 0)
            refusal.port = egress->named_port;
        if (is_name)
            connection_blame_rules(egress->spec, &refusal,
                                   rules_suggest(refusal.name, refusal.port, false));
        else /* The text is not logged: it may be part of a secret, which redaction would miss. */
            refusal = (struct attempt){.is_refusal = true,
                                       .name = "?",
                                       .trouble = "what it asked for is not a host's name"};
        egress->report(egress->context, &refusal);
    }
    channel_send(egress->channel, FRAME_ANSWER, frame->stream, (struct span){payload, 4 * count});
}

int egress_take_frame(struct egress *egress, const struct frame *frame, struct error *err) {
    if (frame->type == FRAME_LOOKUP) {
        take_lookup(egress, frame);
        return 0;
    }
    if (frame->type == FRAME_QUERY)
        return records_take_query(egress, frame, err);
    if (frame->stream < STREAM_FIRST_CONNECTION || frame->stream >= STREAM_COUNT)
        return error_set(err, "it named a connection that cannot exist");
    struct connection *connection = egress->connections[frame->stream - STREAM_FIRST_CONNECTION];
    uint32_t number;
    char name[HOST_NAME_BYTES];
    bool has_number = frame_read_number(span_head(frame->payload, 4), &number);
    if (frame->type == FRAME_CLOSE && connection != NULL && has_number)
        return connection_take_close(connection, number, err);
    bool has_port = has_number && number > 0 && number <= UINT16_MAX;
    bool has_name = host_name_read(span_skip(frame->payload, 4), name);
    bool is_free = connection == NULL && frame->stream < STREAM_FIRST_INBOUND;
    if (frame->type != FRAME_CONNECT || !is_free || !has_port || !has_name)
        return error_set(err, "it sent a frame out of turn");
    connection_open(egress, frame->stream, name, (uint16_t)number);
    return 0;
}

void egress_review(struct egress *egress) {
    for (size_t i = 0; i < CONNECTIONS_MAX; i++)
        if (egress->connections[i] != NULL)
            connection_review(egress->connections[i]);
}

size_t egress_inbound_room(const struct egress *egress) {
    size_t room = 0;
    for (size_t i = CONNECTIONS_MAX; i < CONNECTION_STREAMS; i++)
        room += egress->connections[i] == NULL;
    return room;
}

void egress_open_inbound(struct egress *egress, int fd, uint16_t port) {
    size_t at = CONNECTIONS_MAX;
    while (at < CONNECTION_STREAMS && egress->connections[at] != NULL)
        at++;
    if (at < CONNECTION_STREAMS)
        connection_open_inbound(egress, (uint16_t)(STREAM_FIRST_CONNECTION + at), fd, port);
    else
        fd_close(&fd);
}

void egress_close(struct egress *egress) {
    records_cancel(egress);
    renewals_cancel(egress);
    for (size_t i = 0; i < CONNECTION_STREAMS; i++)
        if (egress->connections[i] != NULL)
            connection_drop(egress->connections[i]);
}
