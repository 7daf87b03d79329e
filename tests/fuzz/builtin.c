/* Whatever a built-in server reads, each of its replies is a response, on one line of UTF-8. */
#include "base/utf8.h"
#include "fuzz/fuzz.h"
#include "servers/core/arguments.h"
#include "servers/core/protocol.h"
#include "servers/sqlite/server.h"
#include "unit/mcp/as_parsed.h"

static void require_reply(const struct mcp_message *reply) {
    require(utf8_is_valid(reply->line) && span_find(reply->line, '\n') == NULL);
    require(reply->kind == MCP_RESPONSE && is_as_parsed(reply));
}

static void take_message(const struct mcp_message *message) {
    struct builtin_server server = sql_server("/unused");
    struct builtin_request request;
    AUTO_DRAFT struct mcp_draft reply = {0};
    enum builtin_action action = protocol_decide(&server, message, &request, &reply);
    require((action == ACTION_REPLY) == (reply.text.len > 0));
    if (action == ACTION_CALL) {
        struct error err;
        struct builtin_call call = {0};
        if (arguments_read(request.tool, request.arguments, call.args, &err) == 0)
            protocol_write_answer(&reply, &server, &request, &call);
        else
            protocol_write_failure(&reply, &server, &request, err.text);
        arguments_free(call.args);
    }
    if (reply.text.len > 0)
        require_reply(&reply.message);
}

static void feed(struct mcp_reader *reader, struct span bytes) {
    for (struct mcp_message message; mcp_read(reader, &bytes, &message);)
        take_message(&message);
}

/* The second limit makes most lines too long. */
FUZZ(input) {
    static const size_t limits[] = {MESSAGE_MAX_BYTES, 8};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        AUTO(mcp_reader_free) struct mcp_reader reader = PROTOCOL_READER;
        reader.max_bytes = limits[i];
        feed(&reader, input);
        feed(&reader, span_of("\n"));
    }
}
