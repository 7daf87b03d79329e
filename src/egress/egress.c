#include "egress/egress.h"

#include "egress/connection.h"

static void take_lookup(struct egress *egress, const struct frame *frame) {
    struct attempt refusal = {.is_refusal = true};
    uint16_t ports[ANSWER_PORTS_MAX];
    char payload[4 * ANSWER_PORTS_MAX];
    bool is_name = host_name_read(frame->payload, refusal.name);
    size_t count = is_name ? rules_ports(egress->spec, refusal.name, ports) : 0;
    for (size_t i = 0; i < count; i++)
        frame_number(payload + 4 * i, ports[i]);
    if (count == 0) {
        /* A look-up has no port, and a rule for this machine needs one. */
        if (is_name && strcmp(refusal.name, HOST_DOCKER_INTERNAL) == 0)
            refusal.port = egress->named_port;
        if (is_name)
            connection_blame_rules(egress->spec, &refusal, false);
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
    if (frame->stream < STREAM_FIRST_CONNECTION || frame->stream >= STREAM_COUNT)
        return error_set(err, "it named a connection that cannot exist");
    struct connection *connection = egress->connections[frame->stream - STREAM_FIRST_CONNECTION];
    uint32_t number;
    char name[HOST_NAME_BYTES];
    bool has_number = frame_read_number(span_head(frame->payload, 4), &number);
    if (frame->type == FRAME_CLOSE && connection != NULL && has_number)
        return connection_take_close(connection, number != 0, err);
    bool has_port = has_number && number > 0 && number <= UINT16_MAX;
    bool has_name = host_name_read(span_skip(frame->payload, 4), name);
    if (frame->type != FRAME_CONNECT || connection != NULL || !has_port || !has_name)
        return error_set(err, "it sent a frame out of turn");
    connection_open(egress, frame->stream, name, (uint16_t)number);
    return 0;
}

void egress_close(struct egress *egress) {
    for (size_t i = 0; i < CONNECTIONS_MAX; i++)
        if (egress->connections[i] != NULL)
            connection_drop(egress->connections[i]);
}
