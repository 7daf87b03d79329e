#include "mcp/paging.h"

#include "base/json_build.h"

enum mcp_page mcp_paging_next(struct mcp_paging *paging, struct span result, struct buf *params) {
    struct span cursor = mcp_next_cursor(result);
    if (cursor.ptr == NULL)
        return MCP_LAST_PAGE;
    if (++paging->pages >= MCP_PAGES_MAX)
        return MCP_TOO_MANY_PAGES;
    json_build_put(params, "cursor", cursor);
    return MCP_MORE_PAGES;
}
