#include "cli/verb.h"

#include "box_client/box_client.h"
#include "cli/output.h"
#include "cli/tool_list.h"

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
    bool wants_json = invocation_flag(call, "json") != NULL;
    if (call->operands.len > 1) {
        struct span tool = tool_list_find(buf_view(&tools), call->operands.items[1], err);
        if (tool.ptr == NULL)
            return -1;
        return wants_json ? output_json(tool, err) : tool_list_print_one(tool, err);
    }
    if (wants_json)
        return output_json(buf_view(&tools), err);
    tool_list_print(buf_view(&tools));
    return 0;
}

const struct verb verb_tools = {
    .name = "tools",
    .operands = "SERVER [TOOL]",
    .offers = OFFER_SERVERS,
    .summary = "List a server's tools, or show one with its schema",
    .min_operands = 1,
    .max_operands = 2,
    .takes_options = true,
    .takes_line = true,
    .flags = {FLAG_JSON},
    .run = run,
};
