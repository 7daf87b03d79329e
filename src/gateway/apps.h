/* MCP Apps. A tool names its app's page in `_meta`, and the page calls its server's tools through
 * the client, by the names that the server gave them. The client takes us for one server, and does
 * not say which page a call comes from. So:
 *  - A page's URI always holds its server's name.
 *  - A tool of a server with an app also goes by its bare name, unless another such has that too.
 *    Clients such as VS Code look a page's call up in the list, so it is listed, for apps alone.
 *  - The tools of servers with no app are marked as the model's alone, so that no page has them. */
#pragma once

#include "base/splice.h"
#include "gateway/upstream.h"

/* The `_meta` of a tool that is listed under its bare name. */
#define APPS_BARE_META "\"_meta\":{\"ui\":{\"visibility\":[\"app\"]}},"

/* Sets the server's `has_app` if one of its tools names a page. */
void apps_note_tools(struct upstream *server);
/* Qualifies the URIs of the pages in a `_meta`, which lies in the splice's original. */
void apps_qualify_pages(struct splice *splice, struct upstream *server, struct span meta);
/* Appends a tool's `_meta` as a member, if it needs one. */
void apps_put_tool_meta(struct buf *out, struct upstream *server, struct span tool);
/* Whether a tool's name, a JSON string, has no server's prefix. */
bool apps_is_bare_name(const struct peers *peers, struct span string);
/* Whether a tool is to be listed a second time, under its bare name. */
bool apps_lists_bare(const struct upstream *server, struct span tool);
/* The one server whose app may call a tool by this bare name; NULL on failure. */
struct upstream *apps_find_owner(const struct peers *peers, const char *name, struct error *err);
