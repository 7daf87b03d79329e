/* A conversation through the asker. Each line begins with a letter: c or s for a message of the
 * client's or the server's, h for a connection, t for time passing, w and e for the owner's calls.
 * No call of the guarded tool may reach the server before the person has said yes. */
#include "ask/asker.h"

#include "base/text.h"
#include "fuzz/fuzz.h"

static int64_t now;
static bool has_said_yes;

static int64_t now_ms(void) {
    return now;
}

static void to_client(void *self, const struct mcp_message *message) {
    (void)self;
    struct mcp_message again;
    require(mcp_parse(message->line, &again, NULL) == 0);
}

/* A name that is repeated, or a call with no id, is for the relay to refuse. */
static void to_server(void *self, const struct mcp_message *message) {
    static const char *const names[] = {"name", "arguments"};
    struct span members[COUNT_OF(names)];
    to_client(self, message);
    if (message->kind == MCP_REQUEST && message->method == MCP_TOOLS_CALL &&
        mcp_pick(message->params, names, members, COUNT_OF(names), NULL) == 0)
        require(has_said_yes || !json_string_is(members[0], "send"));
}

static enum reply look_up_tool(void *context, const char *tool) {
    (void)context, (void)tool;
    return REPLY_PENDING;
}

static void on_asked(void *context, const struct question *question) {
    (void)context, (void)question;
}

static void on_decided(void *context, const struct question *question, enum reply reply,
                       bool is_stored) {
    (void)context, (void)is_stored;
    has_said_yes |= question->subject == SUBJECT_TOOL && reply_allows(reply);
}

static void on_refused(void *context, const char *tool, const char *why) {
    (void)context, (void)tool, (void)why;
}

static void ignore(void *context) {
    (void)context;
}

static void take_step(struct asker *asker, char letter, struct span line) {
    struct mcp_message message;
    bool is_message = mcp_parse(line, &message, NULL) == 0;
    if (letter == 'c' && is_message) {
        asker_from_client(asker, &message);
    } else if (letter == 's' && is_message) {
        asker_from_server(asker, &message);
    } else if (letter == 'h') {
        (void)asker_ask_about_host(asker, &(struct question){SUBJECT_HOST, "a.test"});
    } else if (letter == 't') {
        now += (int64_t)line.len * 60000;
        asker_tick(asker);
    } else if (letter == 'w') {
        asker_withdraw(asker);
    } else if (letter == 'e') {
        asker_close(asker);
    }
}

FUZZ(input) {
    static const struct asker_hooks hooks = {look_up_tool, on_asked, on_decided,
                                             on_refused,   ignore,   ignore};
    AUTO_SPEC struct spec spec = {.name = "notes", .label = "notes", .asks = true};
    strv_add(&spec.tools.ask, "send");
    now = 1;
    has_said_yes = false;
    struct asker *asker = asker_new(&(struct asker_options){.spec = &spec,
                                                            .client.send = to_client,
                                                            .server.send = to_server,
                                                            .limit_ms = 50000,
                                                            .now_ms = now_ms,
                                                            .hooks = &hooks});
    for (struct span line; text_split(&input, '\n', &line);)
        if (line.len > 0)
            take_step(asker, line.ptr[0], span_skip(line, 1));
    asker_free(asker);
}
