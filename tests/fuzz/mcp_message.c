/* Whatever line a built-in server reads, what it writes is one line of JSON. */
#include "base/json.h"
#include "base/utf8.h"
#include "fuzz/fuzz.h"
#include "servers/core/arguments.h"
#include "servers/core/protocol.h"
#include "servers/sqlite/server.h"

static void require_reply(const struct buf *reply) {
    struct error err;
    struct span text = buf_view(reply);
    struct span message;
    require(utf8_is_valid(text) && span_find(text, '\n') == span_end(text) - 1);
    require(json_parse(text, &message, &err) == 0);
    require((json_get(message, "result").ptr == NULL) != (json_get(message, "error").ptr == NULL));
}

FUZZ(input) {
    struct mcp_server server = sql_server("/unused");
    struct mcp_request request;
    AUTO_BUF struct buf reply = {0};
    enum mcp_action action = mcp_decide(&server, input, &request, &reply);
    require((action == MCP_REPLY) == (reply.len > 0));
    if (action == MCP_CANCEL)
        require(mcp_same_id(request.id, request.id));
    if (action == MCP_CALL) {
        struct error err;
        struct mcp_call call = {0};
        if (mcp_arguments_read(request.tool, request.arguments, call.args, &err) == 0)
            mcp_put_answer(&reply, &server, &request, &call);
        else
            mcp_put_failure(&reply, &server, &request, err.text);
        mcp_arguments_free(call.args);
    }
    if (reply.len > 0)
        require_reply(&reply);
    buf_clear(&reply);
    mcp_put_too_long(&reply, input);
    require_reply(&reply);
}
