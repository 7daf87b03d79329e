#include "cli/verb.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "box_client/box_client.h"
#include "cli/output.h"

static int make_params(const struct strv *operands, struct buf *params, struct error *err) {
    AUTO_BUF struct buf typed = {0};
    const char *text = operands->len > 2 ? operands->items[2] : "{}";
    if (strcmp(text, "-") != 0)
        buf_add_str(&typed, text);
    else if (fd_read_all(STDIN_FILENO, MESSAGE_MAX_BYTES, &typed) < 0)
        return error_errno(err, "cannot read the arguments from stdin");
    struct span arguments;
    if (buf_check(&typed, err) < 0 || json_parse(buf_view(&typed), &arguments, err) < 0)
        return error_set(err, "the arguments are %s; write them like '{\"name\":\"value\"}'",
                         err->text);
    if (json_type(arguments) != JSON_OBJECT)
        return error_set(err, "the arguments have to be an object, like '{\"name\":\"value\"}'");
    /* A message is one line; in valid JSON these bytes can only be white space. */
    for (char *end; (end = strpbrk(typed.data, "\r\n")) != NULL;)
        *end = ' ';
    buf_add_str(params, "\"name\":");
    json_put_str(params, operands->items[1]);
    buf_printf(params, ",\"arguments\":%.*s,", SPAN_ARG(arguments));
    return buf_check(params, err);
}

static int print_content(struct span result, struct error *err) {
    struct span part;
    size_t count = 0;
    for (struct json_cursor at = json_items(json_get(result, "content"));
         json_next_item(&at, &part); count++) {
        AUTO_BUF struct buf text = {0};
        if (!json_string(json_get(part, "text"), &text))
            buf_printf(&text, "[%.*s content; --json shows it]",
                       SPAN_ARG(span_head(json_get(part, "type"), 40)));
        if (text.len == 0 || text.data[text.len - 1] != '\n')
            buf_add_char(&text, '\n');
        if (buf_check(&text, err) < 0)
            return -1;
        output_text(buf_view(&text));
    }
    struct span structured = json_get(result, "structuredContent");
    return count == 0 && structured.ptr != NULL ? output_json(structured, err) : 0;
}

/* The relay warns of a rule that matches no tool when it sees the list. A server may have none. */
static int check_tool_rules(struct box_client *client, const struct spec *spec, struct error *err) {
    AUTO_BUF struct buf tools = {0};
    if (spec->tools.deny.len + spec->tools.allow.len == 0)
        return 0;
    return box_client_list_tools(client, &tools, err) == 0 || client->was_refused ? 0 : -1;
}

static int call_tool(const struct invocation *call, struct box_client *client, struct span params,
                     struct span *result, struct error *err) {
    const struct box_client_server server = {
        .name = call->operands.items[0], .file = call->file, .overrides = &call->overrides};
    AUTO_SPEC struct spec spec = {0};
    if (invocation_spec(call, server.name, &spec, err) < 0)
        return -1;
    if (box_client_open(client, &server, err) < 0)
        return -1;
    if (check_tool_rules(client, &spec, err) < 0)
        return -1;
    return box_client_request(client, MCP_TOOLS_CALL, params, result, err);
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_BUF struct buf params = {0};
    if (make_params(&call->operands, &params, err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    AUTO_BOX_CLIENT struct box_client client = {0};
    struct span result = SPAN_NONE;
    if (call_tool(call, &client, buf_view(&params), &result, err) < 0)
        return box_client_explained(&client) ? EXIT_FAILURE : -1;
    bool wants_json = invocation_flag(call, "json") != NULL;
    if ((wants_json ? output_json(result, err) : print_content(result, err)) < 0)
        return -1;
    fflush(stdout);
    struct span type = json_get(result, "resultType");
    if (type.ptr != NULL && !json_string_is(type, "complete"))
        return error_set(err, "the tool needs more input than `call` can give; use an AI client");
    return json_is_true(json_get(result, "isError")) ? EXIT_FAILURE : 0;
}

const struct verb verb_call = {
    .name = "call",
    .operands = "SERVER TOOL [JSON]",
    .offers = OFFER_SERVERS,
    .summary = "Call one tool and print its result",
    .details = "JSON is the object of arguments, or - to read it from stdin.\n"
               "Exits with 1 if the tool reports an error.",
    .min_operands = 2,
    .max_operands = 3,
    .takes_options = true,
    .takes_line = true,
    .flags = {{"json", NULL, "Print the whole result as JSON", 0}},
    .run = run,
};
