/* A tool's params, as a schema going out and as a check coming in. */
#pragma once

#include "servers/core/mcp.h"

void mcp_put_input_schema(struct buf *out, const struct mcp_tool *tool);

/* Fills zeroed `values` from a JSON object, or SPAN_NONE. Free them whatever the outcome. */
int mcp_arguments_read(const struct mcp_tool *tool, struct span object,
                       struct mcp_value values[MCP_MAX_PARAMS], struct error *err);
void mcp_arguments_free(struct mcp_value values[MCP_MAX_PARAMS]);
