/* The small messages that the gateway sends to either side. */
#pragma once

#include "mcp/message.h"

/* One with no params. */
void send_notification(const struct mcp_sink *sink, enum mcp_method method);
/* `reason` is JSON, or absent. */
void send_cancellation(const struct mcp_sink *sink, struct span id, struct span reason);
/* Passes a progress notification on under another token, unless that is empty. */
void send_progress(const struct mcp_sink *sink, const struct mcp_message *progress,
                   const struct mcp_id *token);
