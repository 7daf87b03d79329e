/* The protocol's revisions, in two eras. A legacy conversation opens with `initialize`. A modern
 * one has no handshake: every request names its revision in `_meta`. */
#pragma once

#include "mcp/message.h"

#define MCP_MODERN_REVISION "2026-07-28"
#define MCP_NEWEST_LEGACY_REVISION "2025-11-25"

#define MCP_META "io.modelcontextprotocol/" /* begins the protocol's own keys in `_meta` */
/* Our clientInfo and serverInfo. */
#define MCP_OWN_INFO "{\"name\":\"mcp-box\",\"version\":\"" MCP_BOX_VERSION "\"}"

/* Members for a result, each with its comma. The first is for server/discover, and the second for
 * the modern result of any MCP_CACHEABLE method. */
#define MCP_SUPPORTED_REVISIONS "\"supportedVersions\":[\"" MCP_MODERN_REVISION "\"],"
#define MCP_DO_NOT_CACHE "\"ttlMs\":0,\"cacheScope\":\"private\","

/* The revision that answers an `initialize`: the offered JSON string if we know it, else the newest
 * of that era. */
const char *mcp_legacy_revision(struct span offered);

/* What a request's `_meta` gives as its revision: any JSON value, or SPAN_NONE. */
struct span mcp_named_revision(const struct mcp_message *request);
/* Whether it names one, and is no `initialize`. */
bool mcp_is_modern(const struct mcp_message *request);
/* Whether it is modern, and repeats a call that was answered with input_required. */
bool mcp_is_repeat(const struct mcp_message *request);
/* Whether it is modern, and names a revision that we do not speak. */
bool mcp_is_unsupported(const struct mcp_message *request);
/* The text of an MCP_UNSUPPORTED_VERSION error, and the members of its `data`. */
#define MCP_UNSUPPORTED_TEXT "unsupported protocol version"
void mcp_put_unsupported(struct buf *out, const struct mcp_message *request);

/* Appends the members of every finished modern result. `server_info` is JSON, or NULL for none. */
void mcp_put_complete(struct buf *out, const char *server_info);
