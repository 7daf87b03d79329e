/* A conversation, one message a line. The first byte says who speaks: c (the client), a or b (the
 * servers); or what happens: t (time passes), x (a ends), e (the client's input ends).
 * Whatever is said, only well-formed messages come out, and every request is answered. */
#include "gateway/gateway.h"

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "mcp/reader.h"
#include "relay/exposed.h"
#include "unit/mcp/as_parsed.h"

enum {
    THE_CLIENT = 2, /* after the servers */
};

struct world {
    int64_t now;
    bool is_running[2];
};

static void check_message(void *self, const struct mcp_message *message) {
    (void)self;
    struct mcp_message parsed;
    struct error err = {0};
    struct span batch;
    require(span_find(message->line, '\n') == NULL);
    if (is_as_parsed(message))
        return;
    /* A batch is refused with a batch. */
    if (json_parse(message->line, &batch, NULL) == 0 && json_type(batch) == JSON_ARRAY)
        return;
    /* Our wrapping can take what was nested as deep as may be one level further. */
    require(mcp_parse(message->line, &parsed, &err) != 0 && strstr(err.text, "nested") != NULL);
}

static size_t backlog(void *self) {
    (void)self;
    return 0;
}

static int start(void *context, size_t server, struct error *err) {
    (void)err;
    struct world *world = context;
    require(!world->is_running[server]);
    world->is_running[server] = true;
    return 0;
}

static void stop(void *context, size_t server) {
    require(((struct world *)context)->is_running[server]);
}

static void notice(void *context, const char *text) {
    (void)context, (void)text;
}

static int64_t now_ms(void *context) {
    return ((struct world *)context)->now;
}

static void say_line(struct gateway *gateway, size_t who, struct span line) {
    struct mcp_reader reader = {.bad_utf8 = who == THE_CLIENT ? MCP_UTF8_PASS : MCP_UTF8_MEND};
    struct span newline = span_of("\n");
    struct mcp_message message;
    require(!mcp_read(&reader, &line, &message));
    bool has_message = mcp_read(&reader, &newline, &message);
    if (has_message && who == THE_CLIENT)
        gateway_from_client(gateway, &message);
    else if (has_message)
        gateway_from_server(gateway, who, &message);
    mcp_reader_free(&reader);
}

static void act(struct gateway *gateway, struct world *world, struct span line) {
    char actor = line.ptr[0];
    if (actor == 't') {
        world->now += line.len > 1 ? 3600000 : 600;
        gateway_tick(gateway);
    } else if (actor == 'x' && world->is_running[0]) {
        world->is_running[0] = false;
        gateway_server_ended(gateway, 0, "it ended");
    } else if (actor == 'e') {
        gateway_input_ended(gateway);
    } else {
        say_line(gateway, actor == 'c' ? THE_CLIENT : (size_t)(actor == 'b'), span_skip(line, 1));
    }
}

FUZZ(input) {
    static const struct gateway_hooks hooks = {
        .start = start, .stop = stop, .notice = notice, .now_ms = now_ms};
    struct mcp_sink sink = {.send = check_message, .backlog = backlog};
    struct mcp_sink servers[] = {sink, sink};
    AUTO_STRV struct strv names = {0};
    strv_add(&names, "a");
    strv_add(&names, "b");
    struct world world = {0};
    struct gateway_options options = {
        .names = &names,
        .servers = servers,
        .client = sink,
        .name_limit = NAMES_MAX_BYTES,
        .waits = {.probe_ms = 500,
                  .handshake_ms = 500,
                  .start_ms = 1000,
                  .list_ms = 500,
                  .hang_ms = 2000},
        .hooks = &hooks,
        .context = &world,
    };
    struct gateway *gateway = gateway_new(&options, NULL);
    require(gateway != NULL);
    gateway_tick(gateway);
    for (struct span line; text_split(&input, '\n', &line);)
        if (line.len > 0)
            act(gateway, &world, line);
    gateway_close(gateway, "the end");
    require(!gateway_owes_answers(gateway));
    gateway_free(gateway);
}
