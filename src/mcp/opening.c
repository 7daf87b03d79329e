#include "mcp/opening.h"

#include "base/json_build.h"
#include "mcp/era.h"
#include "mcp/own_error.h"

void mcp_put_offer(struct buf *params, const struct mcp_identity *client) {
    json_build_put_string(params, "protocolVersion", span_of(client->legacy_revision));
    json_build_put(params, "capabilities", client->capabilities);
    json_build_put(params, "clientInfo", client->info);
}

void mcp_put_identity(struct buf *meta, const struct mcp_identity *client) {
    json_build_put_string(meta, MCP_META "protocolVersion", span_of(MCP_MODERN_REVISION));
    json_build_put(meta, MCP_META "clientCapabilities", client->capabilities);
    json_build_put(meta, MCP_META "clientInfo", client->info);
}

void mcp_put_modern_meta(struct buf *params, const struct mcp_identity *client) {
    buf_add_str(params, "\"_meta\":{");
    mcp_put_identity(params, client);
    json_build_close(params, '}');
}

enum mcp_opening_step mcp_opening_step(const struct mcp_message *response, bool is_modern) {
    if (response->result.ptr != NULL)
        return MCP_OPENED;
    return is_modern || mcp_error_is_own(response->error) ? MCP_OPENING_FAILED : MCP_TRY_MODERN;
}
