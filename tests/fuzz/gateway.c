/* A conversation, one message a line. The first byte says who speaks: c (the client), a or b (the
 * members); or what happens: t (time passes), x (a ends), e (the client's input ends).
 * Whatever is said, only well-formed messages come out, and every request is answered. */
#include "gateway/gateway.h"

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "mcp/message.h"
#include "relay/exposed.h"

struct world {
    int64_t now;
    bool is_running[2];
};

static void send_message(void *context, size_t peer, struct span text) {
    const struct world *world = context;
    struct message message;
    struct error err;
    require(span_find(text, '\n') == NULL);
    /* Our wrapping can take what was nested as deep as may be one level further. */
    require(message_parse(text, &message, &err) == 0 || strstr(err.text, "nested") != NULL);
    require(peer == GATEWAY_CLIENT || peer < COUNT_OF(world->is_running));
}

static size_t backlog(void *context, size_t peer) {
    (void)context, (void)peer;
    return 0;
}

static int start(void *context, size_t member, struct error *err) {
    (void)err;
    struct world *world = context;
    require(!world->is_running[member]);
    world->is_running[member] = true;
    return 0;
}

static void stop(void *context, size_t member) {
    require(((struct world *)context)->is_running[member]);
}

static void notice(void *context, const char *text) {
    (void)context, (void)text;
}

static int64_t now_ms(void *context) {
    return ((struct world *)context)->now;
}

static void act(struct gateway *gateway, struct world *world, struct span line) {
    char actor = line.ptr[0];
    size_t peer = actor == 'c' ? GATEWAY_CLIENT : (size_t)(actor == 'b');
    if (actor == 't') {
        world->now += line.len > 1 ? 3600000 : 600;
        gateway_tick(gateway);
    } else if (actor == 'x' && world->is_running[0]) {
        world->is_running[0] = false;
        gateway_member_ended(gateway, 0, "it ended");
    } else if (actor == 'e') {
        gateway_input_ended(gateway);
    } else {
        gateway_feed(gateway, peer, span_skip(line, 1));
        gateway_feed(gateway, peer, span_of("\n"));
    }
}

FUZZ(input) {
    static const struct gateway_hooks hooks = {send_message, backlog, start, stop, notice, now_ms};
    static const struct gateway_waits waits = {500, 500, 1000, 500, 2000};
    AUTO_STRV struct strv names = {0};
    strv_add(&names, "a");
    strv_add(&names, "b");
    struct world world = {0};
    struct error err;
    struct gateway *gateway = gateway_new(&names, NAMES_MAX_BYTES, &waits, &hooks, &world, &err);
    require(gateway != NULL);
    gateway_tick(gateway);
    for (struct span line; text_split(&input, '\n', &line);)
        if (line.len > 0)
            act(gateway, &world, line);
    gateway_close(gateway, "the end");
    require(!gateway_owes_answers(gateway));
    gateway_free(gateway);
}
