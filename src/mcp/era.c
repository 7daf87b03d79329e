#include "mcp/era.h"

#include "base/json_build.h"

const char *mcp_legacy_revision(struct span offered) {
    static const char *const older[] = {"2025-06-18", "2025-03-26", "2024-11-05"};
    for (size_t i = 0; i < COUNT_OF(older); i++)
        if (json_string_is(offered, older[i]))
            return older[i];
    return MCP_NEWEST_LEGACY_REVISION;
}

struct span mcp_named_revision(const struct mcp_message *request) {
    return json_get(json_get(request->params, "_meta"), MCP_META "protocolVersion");
}

bool mcp_is_modern(const struct mcp_message *request) {
    return request->method != MCP_INITIALIZE && mcp_named_revision(request).ptr != NULL;
}

bool mcp_is_repeat(const struct mcp_message *request) {
    return mcp_is_modern(request) && (json_get(request->params, "requestState").ptr != NULL ||
                                      json_get(request->params, "inputResponses").ptr != NULL);
}

bool mcp_is_unsupported(const struct mcp_message *request) {
    return mcp_is_modern(request) &&
           !json_string_is(mcp_named_revision(request), MCP_MODERN_REVISION);
}

void mcp_put_unsupported(struct buf *out, const struct mcp_message *request) {
    buf_add_str(out, "\"supported\":[\"" MCP_MODERN_REVISION "\"],");
    json_build_put(out, "requested", mcp_named_revision(request));
}

void mcp_put_complete(struct buf *out, const char *server_info) {
    buf_add_str(out, "\"resultType\":\"complete\",");
    if (server_info != NULL)
        buf_printf(out, "\"_meta\":{\"" MCP_META "serverInfo\":%s},", server_info);
}
