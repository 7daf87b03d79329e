#include "mcp/listen.h"

#include "base/json_build.h"

#define URIS_KEY "resourceSubscriptions"

static bool is_known_key(struct span key) {
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        if (json_string_is(key, mcp_lists[list].filter))
            return true;
    return json_string_is(key, URIS_KEY);
}

struct mcp_filter mcp_filter_read(struct span params) {
    struct span object = json_get(params, "notifications");
    struct mcp_filter filter = {.uris = json_get(object, URIS_KEY),
                                .has_unknown = json_type(object) != JSON_OBJECT};
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        filter.lists[list] = json_is_true(json_get(object, mcp_lists[list].filter));
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        filter.has_unknown |= !is_known_key(key);
    return filter;
}

bool mcp_filter_has_uris(const struct mcp_filter *filter) {
    struct json_cursor at = json_items(filter->uris);
    struct span uri;
    return json_next_item(&at, &uri);
}

void mcp_filter_put(struct buf *params, const struct mcp_filter *filter) {
    buf_add_str(params, "\"notifications\":{");
    /* Templates are left out, as their key is that of the resources. */
    for (enum mcp_list list = 0; list < MCP_LIST_TEMPLATES; list++)
        if (filter->lists[list])
            json_build_put(params, mcp_lists[list].filter, span_of("true"));
    json_build_put(params, URIS_KEY, filter->uris);
    json_build_close(params, '}');
}

struct buf *mcp_begin_for_listener(struct mcp_draft *draft, struct span id,
                                   enum mcp_method method) {
    struct buf *params = mcp_begin_notification(draft, method);
    if (id.ptr != NULL)
        buf_printf(params, "\"_meta\":{\"" MCP_LISTENER_KEY "\":%.*s},", SPAN_ARG(id));
    return params;
}

const struct mcp_message *mcp_write_acknowledgement(struct mcp_draft *draft, struct span id,
                                                    const struct mcp_filter *accepted) {
    mcp_filter_put(mcp_begin_for_listener(draft, id, MCP_LISTEN_ACKNOWLEDGED), accepted);
    return mcp_end(draft);
}

struct span mcp_listener_id(const struct mcp_message *notification) {
    return json_get(json_get(notification->params, "_meta"), MCP_LISTENER_KEY);
}
