/* Lines that start with 's' are the server's, and the rest the client's. In the server's, $ and a
 * digit stand for one spelling of a secret. Whatever is said:
 *  - No secret reaches the client or a warning, but in an id, a method or a tool's name and keys.
 *  - No call of a denied tool reaches the server, and no list shows one.
 *  - No error of the server's bears our mark.
 *  - Each message that comes out is what a parser finds in its line.
 *  - Every call that begins also ends. */
#include "relay/relay.h"

#include "base/text.h"
#include "fuzz/second_reader.h"
#include "mcp/reader.h"
#include "unit/mcp/as_parsed.h"

#define SECRET "Kq\"n/\xC3\xA9Zj"
#define PIN "73519046"
#define SECRETS "A=" SECRET "\0B=" PIN

struct world {
    struct relay *relay;
    struct mcp_reader readers[2];
    int open_calls;
    bool answers_a_call; /* the next message is a tool's result, whose members are its own affair */
};

static bool is_denied(const char *name) {
    return reads_as(name, "no") || reads_as(name, "drop");
}

static bool is_tool_call(const char *method) {
    return reads_as(method, "tools/call");
}

/* Also as JSON inside a string, which is how most tools return it. */
static bool holds_secret(const char *text) {
    return text != NULL && (strstr(text, SECRET) != NULL || strstr(text, PIN) != NULL ||
                            strstr(text, "Kq\\\"n/\xC3\xA9Zj") != NULL);
}

static void require_masked(const cJSON *value) {
    require(!holds_secret(value->valuestring));
    for (const cJSON *part = value->child; part != NULL; part = part->next) {
        require(!holds_secret(part->string));
        require_masked(part);
    }
}

static void drop_names(cJSON *tools) {
    for (cJSON *tool = tools->child; tool != NULL; tool = tool->next) {
        while (cJSON_IsObject(tool) && cJSON_GetObjectItemCaseSensitive(tool, "name") != NULL)
            cJSON_DeleteItemFromObjectCaseSensitive(tool, "name");
        for (cJSON *member = tool->child; member != NULL && member->string != NULL;
             member = member->next)
            member->string[0] = '\0';
    }
}

static void check_for_client(struct world *world, cJSON *message) {
    cJSON *result = cJSON_GetObjectItemCaseSensitive(message, "result");
    cJSON *tools =
        cJSON_IsObject(result) ? cJSON_GetObjectItemCaseSensitive(result, "tools") : NULL;
    if (!world->answers_a_call) {
        require(!any_string_at(message, PATH("result", "tools", "[]", "name"), is_denied));
        if (cJSON_IsArray(tools))
            drop_names(tools);
    }
    world->answers_a_call = false;
    if (cJSON_IsObject(message)) {
        cJSON_DeleteItemFromObjectCaseSensitive(message, "id");
        cJSON_DeleteItemFromObjectCaseSensitive(message, "method");
    }
    require_masked(message);
}

/* Our own errors begin with our prefix, which no server's error is left with. */
static void check_mark(const cJSON *message) {
    const cJSON *error = cJSON_GetObjectItemCaseSensitive(message, "error");
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(error, "message"));
    if (text != NULL && span_starts(span_of(text), "mcp-box: "))
        return;
    for (const cJSON *data = error != NULL ? error->child : NULL; data != NULL; data = data->next)
        for (const cJSON *part = data->child; part != NULL; part = part->next)
            require(!reads_as(data->string, "data") || !reads_as(part->string, "mcp-box"));
}

static cJSON *read_sent(const struct mcp_message *sent) {
    require(span_find(sent->line, '\n') == NULL);
    require(span_starts(sent->line, "[") || is_as_parsed(sent));
    return second_read(sent->line);
}

static void to_client(void *context, const struct mcp_message *sent) {
    AUTO_JTREE cJSON *message = read_sent(sent);
    check_mark(message);
    check_for_client(context, message);
}

static void to_server(void *context, const struct mcp_message *sent) {
    (void)context;
    AUTO_JTREE cJSON *message = read_sent(sent);
    if (any_string_at(message, PATH("method"), is_tool_call))
        require(!any_string_at(message, PATH("params", "name"), is_denied));
}

static void on_warn(void *context, struct span text) {
    (void)context;
    require(!span_contains(text, SECRET) && !span_contains(text, "Kq\\\"n/\xC3\xA9Zj") &&
            !span_contains(text, PIN));
}

static void on_stray(void *context, struct span line) {
    (void)context, (void)line;
}

static void on_denied(void *context, enum relay_side from, const char *kind, const char *name,
                      const char *rule) {
    (void)context, (void)from, (void)kind, (void)name;
    require(rule[0] != '\0');
}

static int on_call_begins(void *context, struct tool_call *call, struct span arguments,
                          struct error *err) {
    (void)call, (void)arguments, (void)err;
    ((struct world *)context)->open_calls++;
    return 0;
}

static void on_call_ends(void *context, const struct tool_call *call, enum call_outcome outcome) {
    (void)call;
    struct world *world = context;
    world->open_calls--;
    world->answers_a_call = outcome != OUTCOME_CANCELLED;
}

static void on_annotate(void *context, const struct tool_call *call, bool server_failed,
                        struct mcp_draft *answer) {
    (void)context, (void)server_failed;
    (void)outcome_add_note(answer, span_of(call->tool));
}

static void feed(struct world *world, enum relay_side from, struct span bytes) {
    for (struct mcp_message message; mcp_read(&world->readers[from], &bytes, &message);)
        (from == RELAY_CLIENT ? relay_from_client : relay_from_server)(world->relay, &message);
}

static void feed_server_line(struct world *world, struct span line) {
    static const char *const spellings[] = {
        "Kq\\\"n/\xC3\xA9Zj", "\\u004bq\\u0022n\\/\\u00E9Z\\u006a", "Kq\\\\\\\"n/\xC3\xA9Zj", PIN};
    for (const char *mark; (mark = span_find(line, '$')) != NULL && mark + 1 < span_end(line);) {
        feed(world, RELAY_SERVER, span_between(line.ptr, mark));
        feed(world, RELAY_SERVER, span_of(spellings[(unsigned char)mark[1] % COUNT_OF(spellings)]));
        line = span_between(mark + 2, span_end(line));
    }
    feed(world, RELAY_SERVER, line);
    feed(world, RELAY_SERVER, span_of("\n"));
}

/* The client does not know the secrets: our refusals quote it. */
static void feed_client_line(struct world *world, struct span line) {
    if (span_contains(line, "Zj") || span_contains(line, PIN))
        return;
    feed(world, RELAY_CLIENT, line);
    feed(world, RELAY_CLIENT, span_of("\n"));
}

FUZZ(input) {
    static const struct relay_hooks hooks = {.stray = on_stray,
                                             .denied = on_denied,
                                             .call_begins = on_call_begins,
                                             .call_ends = on_call_ends,
                                             .annotate = on_annotate,
                                             .warn = on_warn};
    AUTO_SPEC struct spec spec = {.name = "db", .serves_mounts = true};
    AUTO(redactor_free) struct redactor redactor = {0};
    struct buf values = {0};
    struct error err;
    struct world world = {
        .readers = {[RELAY_CLIENT] = {.max_bytes = 400},
                    [RELAY_SERVER] = {.max_bytes = 400, .keeps_blank_lines = true}}};
    strv_add(&spec.tools.deny, "no");
    strv_add(&spec.tools.deny, "db__drop");
    strv_add(&spec.args, "/x");
    buf_add(&values, SECRETS, sizeof SECRETS);
    require(redactor_init(&redactor, &values, &err) == 0);
    require(mounts_put(&spec.mounts,
                       &(struct mount){.source = (char[]){"/w"}, .target = (char[]){"/x"}},
                       &err) == 0);
    world.relay = relay_new(&(struct relay_options){.spec = &spec,
                                                    .mounts = &spec.mounts,
                                                    .redactor = &redactor,
                                                    .client = {.send = to_client, .self = &world},
                                                    .server = {.send = to_server},
                                                    .hooks = &hooks,
                                                    .context = &world});
    for (struct span line; text_split(&input, '\n', &line);) {
        if (span_starts(line, "s"))
            feed_server_line(&world, span_skip(line, 1));
        else
            feed_client_line(&world, line);
    }
    relay_server_ended(world.relay, "the end");
    require(world.open_calls == 0);
    relay_free(world.relay);
    mcp_reader_free(&world.readers[RELAY_CLIENT]);
    mcp_reader_free(&world.readers[RELAY_SERVER]);
}
