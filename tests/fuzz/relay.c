/* Lines that start with 's' are the server's, and the rest the client's. */
#include "relay/relay.h"

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "relay/message.h"

static void on_send(void *context, enum side to, struct span line) {
    (void)context;
    struct message message;
    struct error err;
    struct span value;
    require(json_parse(line, &value, &err) == 0 && span_find(line, '\n') == NULL);
    if (to == SERVER && message_parse(line, &message, &err) == 0 &&
        strcmp(message.method, "tools/call") == 0)
        require(!json_string_is(json_get(message.params, "name"), "no"));
}

static void on_stray(void *context, struct span line) {
    (void)context, (void)line;
}

static void on_denied(void *context, enum side from, const char *kind, const char *name,
                      const char *rule) {
    (void)context, (void)from, (void)kind, (void)name;
    require(rule[0] != '\0');
}

static int on_call_begins(void *context, struct tool_call *call, struct span arguments,
                          struct error *err) {
    (void)call, (void)arguments, (void)err;
    ++*(int *)context;
    return 0;
}

static void on_call_ends(void *context, const struct tool_call *call, const char *outcome) {
    (void)call, (void)outcome;
    --*(int *)context;
}

static void on_explain(void *context, const struct tool_call *call, struct buf *note) {
    (void)context;
    buf_add_str(note, call->tool);
}

FUZZ(input) {
    static const struct relay_hooks hooks = {.send = on_send,
                                             .stray = on_stray,
                                             .denied = on_denied,
                                             .call_begins = on_call_begins,
                                             .call_ends = on_call_ends,
                                             .explain = on_explain};
    AUTO_SPEC struct spec spec = {0};
    AUTO(masks_free) struct masks masks = {0};
    struct buf values = {0};
    struct error err;
    int open_calls = 0;
    strv_add(&spec.tools.deny, "no");
    buf_add(&values, "A=nu\"\\u1\0B=1234", sizeof "A=nu\"\\u1\0B=1234");
    require(masks_init(&masks, &values, &err) == 0);
    require(mounts_put(&spec.mounts,
                       &(struct mount){.source = (char[]){"/w"}, .target = (char[]){"/x"}},
                       &err) == 0);
    struct relay relay = {.spec = &spec,
                          .mounts = &spec.mounts,
                          .masks = &masks,
                          .hooks = &hooks,
                          .context = &open_calls};
    relay_init(&relay);
    relay.lines[CLIENT].max_bytes = relay.lines[SERVER].max_bytes = 300;
    for (struct span line; text_split(&input, '\n', &line);) {
        enum side from = span_starts(line, "s") ? SERVER : CLIENT;
        relay_feed(&relay, from, span_skip(line, from == SERVER));
        relay_finish(&relay, from);
    }
    relay_fail_all(&relay, "the end");
    require(open_calls == 0);
    relay_free(&relay);
}
