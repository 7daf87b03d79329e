#include "cli/verb.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "box_client/box_client.h"
#include "cli/output.h"
#include "cli/tool_arguments.h"
#include "cli/tool_list.h"
#include "mcp/own_error.h"

enum {
    SERVER,
    TOOL,
    FIRST_ARGUMENT
}; /* among the operands */

/* The tool's arguments as they were typed: either as pairs, or as JSON. */
struct arguments {
    struct strv pairs;
    struct buf json;
};

static void arguments_free(struct arguments *arguments) {
    strv_free(&arguments->pairs);
    buf_free(&arguments->json);
}

static int read_json(const char *text, struct buf *json, struct error *err) {
    AUTO_BUF struct buf typed = {0};
    if (strcmp(text, "-") != 0)
        buf_add_str(&typed, text);
    else if (fd_read_all(STDIN_FILENO, MESSAGE_MAX_BYTES, &typed) < 0)
        return error_errno(err, "cannot read the arguments from stdin");
    struct span arguments;
    if (buf_check(&typed, err) < 0 ||
        json_parse(text_without_bom(buf_view(&typed)), &arguments, err) < 0)
        return error_set(
            err, "the arguments are %s; write them like name=value or '{\"name\":\"value\"}'",
            err->text);
    if (json_type(arguments) != JSON_OBJECT)
        return error_set(err, "the arguments have to be an object, like '{\"name\":\"value\"}'");
    buf_add_span(json, arguments);
    text_join_lines(json); /* a message is one line */
    return buf_check(json, err);
}

static int read_arguments(const struct strv *operands, struct arguments *arguments,
                          struct error *err) {
    for (size_t i = FIRST_ARGUMENT; i < operands->len; i++) {
        const char *word = operands->items[i];
        if (tool_arguments_is_pair(word))
            strv_add(&arguments->pairs, word);
        else if (operands->len == FIRST_ARGUMENT + 1)
            return read_json(word, &arguments->json, err);
        else
            return error_set(err,
                             "unexpected '%.100s'; give KEY=VALUE for each argument, in quotes if "
                             "it has spaces, or one JSON object for all",
                             word);
    }
    return 0;
}

/* Whether stdout and stderr lead to the same place, as on a terminal. */
static bool shares_stderr(void) {
    struct stat out;
    struct stat errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
}

/* What mcp-box itself puts in a failed result has been on stderr too.
 * The relay lets no text of the server's start as they do. */
static bool repeats_stderr(struct span result, struct span text) {
    return json_is_true(json_get(result, "isError")) && span_starts(text, MCP_OWN_PREFIX) &&
           shares_stderr();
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
        if (repeats_stderr(result, buf_view(&text)))
            continue;
        if (text.len == 0 || text.data[text.len - 1] != '\n')
            buf_add_char(&text, '\n');
        if (buf_check(&text, err) < 0)
            return -1;
        output_text(buf_view(&text));
    }
    struct span structured = json_get(result, "structuredContent");
    return count == 0 && structured.ptr != NULL ? output_json(structured, err) : 0;
}

/* The list gives the types of pairs. The relay also warns, when it sees the list, of a rule that
 * matches no tool. A server may have no list. */
static int open_server(const struct invocation *call, bool needs_list, struct box_client *client,
                       struct buf *tools, struct error *err) {
    const struct box_client_server server = {
        .name = call->operands.items[SERVER], .file = call->file, .overrides = &call->overrides};
    AUTO_SPEC struct spec spec = {0};
    if (invocation_spec(call, server.name, &spec, err) < 0)
        return -1;
    if (box_client_open(client, &server, err) < 0)
        return -1;
    if (!needs_list && spec.tools.deny.len + spec.tools.allow.len == 0)
        return 0;
    if (box_client_list_tools(client, tools, err) == 0)
        return 0;
    buf_clear(tools);
    return client->was_refused ? 0 : -1;
}

static int make_params(const char *name, const struct arguments *arguments, struct span tools,
                       struct buf *params, struct error *err) {
    struct span tool = tools.len > 0 ? tool_list_find(tools, name, NULL) : SPAN_NONE;
    buf_add_str(params, "\"name\":");
    json_put_str(params, name);
    buf_add_str(params, ",\"arguments\":");
    if (arguments->json.len > 0)
        buf_add_span(params, buf_view(&arguments->json));
    else if (tool_arguments_put(&arguments->pairs, json_get(tool, "inputSchema"), params, err) < 0)
        return -1;
    buf_add_char(params, ',');
    return buf_check(params, err);
}

/* The box's process has said a denial on stderr, and each hint that follows an error's text. */
static int report_failure(struct box_client *client, struct error *err) {
    struct span error = client->response != NULL ? client->response->error : SPAN_NONE;
    bool is_denial = mcp_error_is_own(error) && mcp_error_code(error) == MCP_INVALID_PARAMS;
    char *hints = client->was_refused ? strstr(err->text, "\n" MCP_OWN_PREFIX) : NULL;
    if (hints != NULL)
        *hints = '\0';
    return box_client_explained(client) || is_denial ? EXIT_FAILURE : -1;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO(arguments_free) struct arguments arguments = {0};
    AUTO_BOX_CLIENT struct box_client client = {0};
    AUTO_BUF struct buf tools = {0};
    AUTO_BUF struct buf params = {0};
    struct span result = SPAN_NONE;
    if (read_arguments(&call->operands, &arguments, err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    if (open_server(call, arguments.pairs.len > 0, &client, &tools, err) < 0)
        return report_failure(&client, err);
    if (make_params(call->operands.items[TOOL], &arguments, buf_view(&tools), &params, err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    if (box_client_request(&client, MCP_TOOLS_CALL, buf_view(&params), &result, err) < 0)
        return report_failure(&client, err);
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
    .operands = "SERVER TOOL [KEY=VALUE... | JSON]",
    .offers = OFFER_SERVERS,
    .summary = "Call one tool and print its result",
    .details = "Each VALUE gets the type that the tool's schema gives its KEY. Repeat a KEY for an "
               "array.\n"
               "JSON is the object of all arguments, or - to read it from stdin.\n"
               "Exits with 1 if the tool reports an error.",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .takes_options = true,
    .takes_line = true,
    .flags = {{"json", NULL, "Print the whole result as JSON", 0}},
    .run = run,
};
