/* A line that starts with 's' is the server's, 'b' starts the box, 'f' fails it, 'p' pauses it, 'r'
 * replaces it and 'n' begins a new run with the same cache. The rest are the client's. */
#include "lazy/lazy.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "mcp/reader.h"
#include "unit/mcp/as_parsed.h"

struct kept {
    struct cache_key key;
    bool is_error;
    struct buf value;
};

static struct kept *place_of(void *context, const struct cache_key *key) {
    return &((struct kept *)context)[text_hex_value(key->digest.hex[0])];
}

static bool get(void *context, const struct cache_key *key, struct buf *storage,
                struct answer *answer) {
    const struct kept *kept = place_of(context, key);
    buf_add_span(storage, buf_view(&kept->value));
    *answer = (struct answer){kept->is_error, buf_view(storage)};
    return storage->len > 0 && strcmp(kept->key.digest.hex, key->digest.hex) == 0;
}

static void put(void *context, const struct cache_key *key, struct answer answer) {
    struct kept *kept = place_of(context, key);
    buf_free(&kept->value);
    *kept = (struct kept){.key = *key, .is_error = answer.is_error};
    buf_add_span(&kept->value, answer.value);
}

static void drop(void *context, const struct cache_key *key) {
    buf_free(&place_of(context, key)->value);
}

struct rig {
    struct lazy lazy;
    bool has_box;
};

static void send_to_client(void *self, const struct mcp_message *message) {
    (void)self;
    require(message->kind != MCP_UNREADABLE && is_as_parsed(message));
}

static size_t no_backlog(void *self) {
    (void)self;
    return 0;
}

static void send_to_server(void *self, const struct mcp_message *message) {
    require(((struct rig *)self)->has_box);
    require(message->kind == MCP_UNREADABLE || is_as_parsed(message));
}

static void begin_run(struct rig *rig, const struct cache_ops *cache) {
    *rig = (struct rig){.lazy = {.client = {.send = send_to_client, .backlog = no_backlog},
                                 .server = {.send = send_to_server, .self = rig},
                                 .transcript.cache = cache}};
}

static void take_client_line(struct lazy *lazy, struct span line) {
    AUTO(mcp_reader_free) struct mcp_reader reader = {0};
    struct span newline = span_of("\n");
    struct mcp_message message;
    require(!mcp_read(&reader, &line, &message));
    if (mcp_read(&reader, &newline, &message))
        lazy_from_client(lazy, &message);
}

static void take_line(struct rig *rig, struct span line, const struct cache_ops *cache) {
    struct lazy *lazy = &rig->lazy;
    struct mcp_message message;
    if (span_starts(line, "s")) {
        if (rig->has_box && mcp_parse(span_skip(line, 1), &message, NULL) == 0)
            lazy_from_server(lazy, &message);
    } else if (span_is(line, "b")) {
        rig->has_box = lazy->state != LAZY_ASLEEP;
    } else if (span_is(line, "f") && lazy_is_waking(lazy)) {
        rig->has_box = false;
        lazy_fail(lazy, "it \"failed\"");
    } else if (span_is(line, "p") && rig->has_box && lazy_can_pause(lazy)) {
        lazy_pause(lazy);
    } else if (span_is(line, "r") && lazy->state == LAZY_PAUSED) {
        rig->has_box = false;
        lazy_start_over(lazy);
    } else if (span_is(line, "n")) {
        lazy_free(lazy);
        begin_run(rig, cache);
    } else {
        take_client_line(lazy, line);
    }
}

FUZZ(input) {
    static struct rig rig;
    struct kept kept[16] = {0};
    const struct cache_ops cache = {.get = get, .put = put, .drop = drop, .context = kept};
    begin_run(&rig, &cache);
    for (struct span line; text_split(&input, '\n', &line);) {
        take_line(&rig, line, &cache);
        while (rig.has_box && lazy_can_advance(&rig.lazy))
            lazy_advance(&rig.lazy);
    }
    lazy_free(&rig.lazy);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        buf_free(&kept[i].value);
}
