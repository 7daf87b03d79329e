#include "gateway/apps.h"

#include "base/json_build.h"
#include "gateway/names.h"
#include "gateway/uris.h"
#include "mcp/era.h"

static bool client_shows_apps(const struct peers *peers) {
    struct span extensions = json_get(buf_view(&peers->client.capabilities), "extensions");
    return json_get(extensions, MCP_META "ui").ptr != NULL;
}

/* Walks through the strings in a `_meta` that any client could take for the URI of a page. Start
 * with {.meta = json_members(...)}. */
struct page_cursor {
    struct json_cursor meta;
    struct json_cursor ui;
};

static bool next_page(struct page_cursor *at, struct span *uri) {
    struct span key;
    for (;;) {
        while (json_next_member(&at->ui, &key, uri))
            if (mcp_key_resembles(key, "resourceUri") && json_type(*uri) == JSON_STRING)
                return true;
        if (!json_next_member(&at->meta, &key, uri))
            return false;
        bool is_older_form = mcp_key_resembles(key, "ui/resourceUri") ||
                             mcp_key_resembles(key, "openai/outputTemplate");
        if (is_older_form && json_type(*uri) == JSON_STRING)
            return true;
        if (mcp_key_resembles(key, "ui"))
            at->ui = json_members(*uri);
    }
}

void apps_note_tools(struct upstream *server) {
    const struct listing *tools = &server->lists[MCP_LIST_TOOLS];
    for (size_t i = 0; i < tools->len && !server->has_app; i++) {
        struct page_cursor at = {.meta = json_members(json_get(tools->items[i].json, "_meta"))};
        struct span uri;
        server->has_app = next_page(&at, &uri);
    }
}

void apps_qualify_pages(struct splice *splice, struct upstream *server, struct span meta) {
    struct span uri;
    for (struct page_cursor at = {.meta = json_members(meta)}; next_page(&at, &uri);)
        uris_put_page(splice_cut(splice, uri), server, uri);
}

/* `caller` is "model" or "app". */
static bool is_visible_to(struct span tool, const char *caller) {
    struct span callers = json_get(json_get(json_get(tool, "_meta"), "ui"), "visibility");
    struct span item;
    for (struct json_cursor at = json_items(callers); json_next_item(&at, &item);)
        if (json_string_is(item, caller))
            return true;
    return json_type(callers) != JSON_ARRAY;
}

static bool any_has_app(const struct peers *peers) {
    for (size_t i = 0; i < peers->server_count; i++)
        if (peers->servers[i].has_app)
            return true;
    return false;
}

static void put_meta_closed_to_apps(struct buf *out, struct span tool) {
    struct span meta = json_get(tool, "_meta");
    buf_add_str(out, "\"_meta\":{");
    json_build_copy_except(out, meta, KEYS("ui"));
    buf_add_str(out, "\"ui\":{");
    json_build_copy_except(out, json_get(meta, "ui"), KEYS("visibility"));
    json_build_put(out, "visibility", span_of(is_visible_to(tool, "model") ? "[\"model\"]" : "[]"));
    json_build_close(out, '}');
    json_build_close(out, '}');
}

void apps_put_tool_meta(struct buf *out, struct upstream *server, struct span tool) {
    if (!server->has_app && any_has_app(server->peers) && client_shows_apps(server->peers)) {
        put_meta_closed_to_apps(out, tool);
        return;
    }
    AUTO_SPLICE struct splice splice = {.original = json_get(tool, "_meta")};
    struct span meta;
    apps_qualify_pages(&splice, server, splice.original);
    if (splice_finish(&splice, &meta, NULL) == 0)
        json_build_put(out, "_meta", meta);
}

static bool app_may_call(const struct upstream *server, const char *name) {
    char exposed[NAMES_MAX_BYTES + 1];
    if (!server->has_app)
        return false;
    exposed_name(server->name, span_of(name), server->peers->options.name_limit, exposed);
    const struct listed_item *item = listing_find(&server->lists[MCP_LIST_TOOLS], exposed);
    return item != NULL && json_string_is(json_get(item->json, "name"), name) &&
           is_visible_to(item->json, "app");
}

struct upstream *apps_find_owner(const struct peers *peers, const char *name, struct error *err) {
    struct upstream *owner = NULL;
    for (size_t i = 0; i < peers->server_count; i++) {
        struct upstream *server = &peers->servers[i];
        if (!app_may_call(server, name))
            continue;
        if (owner != NULL) {
            error_format(err,
                         "the apps of %s and %s both have a tool '%s', and a gateway cannot tell "
                         "whose page is calling; give one of them an entry of its own",
                         owner->name, server->name, name);
            return NULL;
        }
        owner = server;
    }
    if (owner == NULL)
        error_format(err, NAMES_UNKNOWN_FORMAT, name);
    return owner;
}

bool apps_is_bare_name(const struct peers *peers, struct span string) {
    char name[MCP_NAME_MAX_BYTES + 1];
    return mcp_read_name(string, name) && upstream_find_by_prefix(peers, name) == NULL;
}

bool apps_lists_bare(const struct upstream *server, struct span tool) {
    const struct peers *peers = server->peers;
    char name[MCP_NAME_MAX_BYTES + 1];
    if (!server->has_app || !client_shows_apps(peers) ||
        !mcp_read_name(json_get(tool, "name"), name))
        return false;
    return upstream_find_by_prefix(peers, name) == NULL &&
           apps_find_owner(peers, name, NULL) == server;
}
