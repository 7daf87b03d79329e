#include "gateway/lists.h"

#include "base/json_build.h"
#include "base/text.h"
#include "gateway/apps.h"
#include "gateway/names.h"
#include "gateway/uris.h"

#define PAGE_BYTES (4 * MIB) /* the official clients take 10 MiB in a message */

/* Replaces the server's list with the incoming one. */
static void replace(struct lists *lists, struct upstream *server, enum mcp_list list) {
    struct listing *incoming = &lists->fetches[server->index][list].incoming;
    listing_index(incoming);
    lists->has_changed[list] |= !listing_equals(&server->lists[list], incoming);
    listing_free(&server->lists[list]);
    server->lists[list] = *incoming;
    *incoming = (struct listing){0};
    if (list == MCP_LIST_TOOLS)
        apps_note_tools(server);
}

void lists_fetch(struct lists *lists, struct upstream *server, enum mcp_list list) {
    struct list_fetch *fetch = &lists->fetches[server->index][list];
    if (server->state != UPSTREAM_READY || fetch->is_open)
        return;
    if (!server->has_list[list]) {
        replace(lists, server, list);
        return;
    }
    fetch->is_open = true;
    fetch->is_stale = false;
    fetch->started_at = server->peers->now;
    fetch->paging = (struct mcp_paging){0};
    upstream_ask(server, mcp_lists[list].method, SPAN_NONE);
}

static void warn_once(struct list_fetch *fetch, const struct upstream *server, enum mcp_list list,
                      const char *what, const char *why) {
    if (!fetch->has_warned)
        upstream_notice(server, "left out %s of its %s: %s", what, mcp_lists[list].array, why);
    fetch->has_warned = true;
}

/* Returns whether to go on to the next page, which `cursor` then asks for. */
static bool add_page(struct list_fetch *fetch, const struct upstream *server, enum mcp_list list,
                     struct span result, struct buf *cursor) {
    struct error err;
    struct span item;
    struct json_cursor at = json_items(json_get(result, mcp_lists[list].array));
    while (json_next_item(&at, &item)) {
        enum listing_outcome outcome = listing_add(&fetch->incoming, list, server->name,
                                                   server->peers->options.name_limit, item, &err);
        if (outcome == LISTING_MALFORMED)
            warn_once(fetch, server, list, "one", err.text);
        if (outcome == LISTING_FULL) {
            warn_once(fetch, server, list, "the rest", err.text);
            return false;
        }
    }
    enum mcp_page page = mcp_paging_next(&fetch->paging, result, cursor);
    if (page == MCP_TOO_MANY_PAGES)
        warn_once(fetch, server, list, "the rest", "the pages do not end");
    return page == MCP_MORE_PAGES;
}

void lists_take_page(struct lists *lists, struct upstream *server, enum mcp_list list,
                     const struct mcp_message *response) {
    struct list_fetch *fetch = &lists->fetches[server->index][list];
    AUTO_BUF struct buf cursor = {0};
    if (add_page(fetch, server, list, response->result, &cursor)) {
        upstream_ask(server, mcp_lists[list].method, buf_view(&cursor));
        return;
    }
    fetch->is_open = false;
    fetch->has_ended = true;
    if (response->result.ptr != NULL)
        replace(lists, server, list);
    listing_free(&fetch->incoming);
    if (fetch->is_stale)
        lists_fetch(lists, server, list);
}

void lists_take_change(struct lists *lists, struct upstream *server, enum mcp_method method) {
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++) {
        if (method != mcp_lists[list].changed)
            continue;
        lists->fetches[server->index][list].is_stale = true;
        lists_fetch(lists, server, list);
    }
}

void lists_abandon(struct lists *lists, const struct upstream *server) {
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++) {
        lists->fetches[server->index][list].is_open = false;
        listing_free(&lists->fetches[server->index][list].incoming);
    }
}

bool lists_awaits(const struct lists *lists, const struct upstream *server, enum mcp_list list) {
    const struct peers *peers = server->peers;
    const struct list_fetch *fetch = &lists->fetches[server->index][list];
    if (upstream_is_starting(server))
        return peers->now - peers->client.known_since < peers->options.waits.start_ms;
    return fetch->is_open && peers->now - fetch->started_at < peers->options.waits.list_ms;
}

bool lists_awaits_first(const struct lists *lists, const struct upstream *server,
                        enum mcp_list list) {
    return !lists->fetches[server->index][list].has_ended && lists_awaits(lists, server, list);
}

/* Where a page begins. As a cursor it is written SERVER/ITEM. */
struct page_start {
    size_t server;
    uint64_t item;
};

/* Appends a tool's members but for its name and its `_meta`. */
static void put_tool_body(struct buf *out, struct span tool, bool is_modern) {
    /* The legacy era knows only objects as structured results. */
    struct span output_type = json_get(json_get(tool, "outputSchema"), "type");
    bool keeps_schema = is_modern || json_string_is(output_type, "object");
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(tool); json_next_member(&at, &key, &value);) {
        bool is_replaced = json_string_is(key, "name") || mcp_key_resembles(key, "_meta");
        if (!is_replaced && (keeps_schema || !json_string_is(key, "outputSchema")))
            buf_printf(out, "%.*s,", SPAN_ARG(span_between(key.ptr, span_end(value))));
    }
}

static void put_tool(struct buf *out, struct upstream *server, const struct listed_item *item,
                     bool is_modern) {
    buf_add_char(out, '{');
    json_build_put_string(out, "name", span_of(item->key));
    put_tool_body(out, item->json, is_modern);
    apps_put_tool_meta(out, server, item->json);
    json_build_close(out, '}');
    if (!apps_lists_bare(server, item->json))
        return;
    buf_add_char(out, '{');
    json_build_put(out, "name", json_get(item->json, "name"));
    put_tool_body(out, item->json, is_modern);
    buf_add_str(out, APPS_BARE_META);
    json_build_close(out, '}');
}

static void put_prompt(struct buf *out, const struct listed_item *item) {
    buf_add_char(out, '{');
    json_build_put_string(out, "name", span_of(item->key));
    json_build_copy_except(out, item->json, KEYS("name"));
    json_build_close(out, '}');
}

/* `uri_key` names the member that identifies it. */
static void put_resource(struct buf *out, struct upstream *server, const struct listed_item *item,
                         const char *uri_key) {
    buf_printf(out, "{\"name\":\"%s" NAMES_SEPARATOR "%.*s\",\"%s\":", server->name,
               SPAN_ARG(json_string_inside(json_get(item->json, "name"))), uri_key);
    bool is_page = span_starts(span_of(item->key), NAMES_PAGE_SCHEME);
    uris_put(out, server, json_get(item->json, uri_key), is_page);
    buf_add_char(out, ',');
    json_build_copy_except(out, item->json, KEYS("name", uri_key));
    json_build_close(out, '}');
}

static bool read_cursor(const struct peers *peers, struct span cursor, struct page_start *start) {
    if (cursor.ptr == NULL || json_string_is(cursor, ""))
        return true;
    struct span rest = json_type(cursor) == JSON_STRING ? json_string_inside(cursor) : SPAN_NONE;
    struct span name;
    if (!text_split(&rest, '/', &name))
        return false;
    const struct upstream *server = upstream_find(peers, name);
    if (server == NULL)
        return false;
    start->server = server->index;
    return text_to_uint(rest, UINT32_MAX, &start->item);
}

/* Appends the items, and moves `at` past them. Returns whether the page is the last. */
static bool put_page(struct buf *out, struct peers *peers, enum mcp_list list, bool is_modern,
                     struct page_start *at) {
    for (; at->server < peers->server_count; at->server++, at->item = 0) {
        struct upstream *server = &peers->servers[at->server];
        for (; at->item < server->lists[list].len; at->item++) {
            const struct listed_item *item = &server->lists[list].items[at->item];
            if (out->len >= PAGE_BYTES)
                return false;
            if (item->is_repeat)
                continue;
            if (list == MCP_LIST_TOOLS)
                put_tool(out, server, item, is_modern);
            else if (list == MCP_LIST_PROMPTS)
                put_prompt(out, item);
            else
                put_resource(out, server, item, mcp_lists[list].uri);
        }
    }
    return true;
}

void lists_answer(struct peers *peers, const struct client_request *request) {
    enum mcp_list list = request->list;
    struct page_start at = {0};
    if (!read_cursor(peers, json_get(request->message->params, "cursor"), &at)) {
        downstream_fail(&peers->client, request->message->id, MCP_INVALID_PARAMS,
                        "that is not a cursor of this list");
        return;
    }
    AUTO_BUF struct buf members = {0};
    buf_printf(&members, "\"%s\":[", mcp_lists[list].array);
    bool is_last = put_page(&members, peers, list, request->is_modern, &at);
    json_build_close(&members, ']');
    if (!is_last)
        buf_printf(&members, "\"nextCursor\":\"%s/%zu\",", peers->servers[at.server].name,
                   (size_t)at.item);
    peers->client.knows_list[list] = true;
    downstream_answer(&peers->client, request, buf_view(&members));
}
