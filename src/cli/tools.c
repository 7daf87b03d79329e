#include "cli/verb.h"

#include "base/json.h"
#include "base/utf8.h"
#include "box_client/box_client.h"
#include "cli/output.h"

#define SUMMARY_MAX_BYTES 80

static bool is_required(struct span schema, const char *name) {
    struct span item;
    for (struct json_cursor at = json_items(json_get(schema, "required"));
         json_next_item(&at, &item);)
        if (json_string_is(item, name))
            return true;
    return false;
}

static void describe_arguments(struct span schema, struct buf *out) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(json_get(schema, "properties"));
    while (json_next_member(&at, &key, &value)) {
        AUTO_BUF struct buf name = {0};
        json_string(key, &name);
        buf_printf(out, "%s%s%s", out->len > 0 ? " " : "", buf_str(&name),
                   is_required(schema, buf_str(&name)) ? "" : "?");
    }
}

/* The first sentence, or as much of it as fits. */
static void summarise(struct span description, struct buf *out) {
    json_string(description, out);
    buf_truncate(out, strcspn(buf_str(out), "\n"));
    const char *stop = strstr(buf_str(out), ". ");
    if (stop != NULL)
        buf_truncate(out, (size_t)(stop - out->data) + 1);
    if (out->len > SUMMARY_MAX_BYTES) {
        buf_truncate(out, utf8_head(buf_view(out), SUMMARY_MAX_BYTES - 3).len);
        buf_add_str(out, "...");
    }
}

static void print_tools(struct span tools) {
    AUTO_TABLE struct table table = {.columns = 3};
    table_add(&table, (const char *[]){"TOOL", "ARGUMENTS", "DESCRIPTION"});
    struct span tool;
    for (struct json_cursor at = json_items(tools); json_next_item(&at, &tool);) {
        AUTO_BUF struct buf name = {0};
        AUTO_BUF struct buf arguments = {0};
        AUTO_BUF struct buf summary = {0};
        json_string(json_get(tool, "name"), &name);
        describe_arguments(json_get(tool, "inputSchema"), &arguments);
        summarise(json_get(tool, "description"), &summary);
        table_add(&table, (const char *[]){buf_str(&name), buf_str(&arguments), buf_str(&summary)});
    }
    table_print(&table);
}

static int run(const struct invocation *call, struct error *err) {
    const struct box_client_server server = {
        .name = call->operands.items[0], .file = call->file, .overrides = &call->overrides};
    AUTO_BOX_CLIENT struct box_client client = {0};
    AUTO_BUF struct buf tools = {0};
    int result = box_client_open(&client, &server, err);
    if (result == 0)
        result = box_client_list_tools(&client, &tools, err);
    if (result < 0)
        return box_client_explained(&client) ? EXIT_FAILURE : -1;
    if (invocation_flag(call, "json") != NULL)
        return output_json(buf_view(&tools), err);
    print_tools(buf_view(&tools));
    return 0;
}

const struct verb verb_tools = {
    .name = "tools",
    .operands = "SERVER",
    .offers = OFFER_SERVERS,
    .summary = "List a server's tools",
    .min_operands = 1,
    .max_operands = 1,
    .takes_options = true,
    .takes_line = true,
    .flags = {FLAG_JSON},
    .run = run,
};
