/* Follows a list from page to page, for a client. */
#pragma once

#include "mcp/message.h"

#define MCP_PAGES_MAX 1000 /* a server may hand out cursors for ever */

/* Start each list with {0}. */
struct mcp_paging {
    int pages;
};

enum mcp_page {
    MCP_LAST_PAGE,
    MCP_MORE_PAGES,
    MCP_TOO_MANY_PAGES,
};

/* Counts a page. With MCP_MORE_PAGES, appends the member of the params that asks for the next. */
enum mcp_page mcp_paging_next(struct mcp_paging *paging, struct span result, struct buf *params);
