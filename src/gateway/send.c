#include "gateway/send.h"

#include "base/json_build.h"
#include "mcp/write.h"

void send_notification(const struct mcp_sink *sink, enum mcp_method method) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    mcp_begin_notification(&draft, method);
    mcp_send(sink, mcp_end(&draft));
}

void send_cancellation(const struct mcp_sink *sink, struct span id, struct span reason) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *params = mcp_begin_notification(&draft, MCP_CANCELLED);
    json_build_put(params, "requestId", id);
    json_build_put(params, "reason", reason);
    mcp_send(sink, mcp_end(&draft));
}

void send_progress(const struct mcp_sink *sink, const struct mcp_message *progress,
                   const struct mcp_id *token) {
    struct span old_token;
    if (mcp_id_view(token).ptr == NULL)
        return;
    /* A second token, spelled another way, could pass for that of somebody else's request. */
    if (mcp_pick(progress->params, KEYS("progressToken"), &old_token, 1, NULL) < 0)
        return;
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *params = mcp_begin_notification(&draft, MCP_PROGRESS);
    json_build_put(params, "progressToken", mcp_id_view(token));
    json_build_copy_except(params, progress->params, KEYS("progressToken"));
    mcp_send(sink, mcp_end(&draft));
}
