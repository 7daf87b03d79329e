#include "run/port_watch.h"

#include "base/clock.h"
#include "egress/rules.h"

/* A FRAME_PORTS holds numbers: whether stdin has unread input, and then each port. */
#define NUMBER_BYTES sizeof(uint32_t)

void port_watch_ask(struct port_watch *watch, struct channel *channel) {
    if (!watch->is_asking)
        channel_send(channel, FRAME_LIST_PORTS, STREAM_NONE, SPAN_NONE);
    watch->is_asking = true;
}

int port_watch_take(struct port_watch *watch, const struct spec *spec, struct span payload,
                    struct error *err) {
    uint32_t number;
    bool was_listening = watch->count > 0;
    if (!watch->is_asking || payload.len > NUMBER_BYTES * (1 + COUNT_OF(watch->ports)) ||
        !frame_read_number(span_head(payload, NUMBER_BYTES), &number))
        return error_set(err, "it sent a frame out of turn");
    watch->is_asking = false;
    watch->has_unread_input = number != 0;
    watch->count = 0;
    for (struct span rest = span_skip(payload, NUMBER_BYTES);
         frame_read_number(span_head(rest, NUMBER_BYTES), &number);
         rest = span_skip(rest, NUMBER_BYTES))
        if (rules_judge(spec, HOST_LOCALHOST, (uint16_t)number) == ADDRESS_SCOPE_NONE)
            watch->ports[watch->count++] = (uint16_t)number;
    if (!was_listening)
        watch->listening_since = clock_ms();
    return 0;
}

bool port_watch_has(const struct port_watch *watch, uint16_t port) {
    for (size_t i = 0; i < watch->count; i++)
        if (watch->ports[i] == port)
            return true;
    return false;
}

uint16_t port_watch_first_unpublished(const struct port_watch *watch, const struct spec *spec) {
    for (size_t i = 0; i < watch->count; i++)
        if (!published_ports_have(&spec->published, watch->ports[i]))
            return watch->ports[i];
    return 0;
}

int64_t port_watch_listening_ms(const struct port_watch *watch) {
    return watch->count > 0 ? clock_ms() - watch->listening_since : 0;
}
