/* Members' pages are all fetched, and the client gets pages of our own: usually one, since many
 * clients never ask for a second. */
#include "gateway/state.h"

#include "base/text.h"
#include "gateway/names.h"

#define PAGES_MAX 1000
#define PAGE_BYTES (4 * MIB) /* the official clients take 10 MiB in a message */

static void ask_for_page(struct member *member, enum list_kind kind, struct span cursor) {
    AUTO_BUF struct buf members = {0};
    json_build_put(&members, "cursor", cursor);
    member->lists[kind].id = member_ask(member, list_types[kind].method, &members);
}

/* Whoever waits for this list is about to get the new one. */
static bool is_asked_for(const struct gateway *gateway, enum list_kind kind) {
    for (size_t i = 0; i < gateway->held.len; i++) {
        const struct route *route = gateway->held.items[i]->route;
        if (route->perform == lists_answer && route->list == kind)
            return true;
    }
    return false;
}

static void adopt(struct member *member, enum list_kind kind) {
    struct gateway *gateway = member->gateway;
    struct list *list = &member->lists[kind];
    struct error err;
    if (listing_index(&list->incoming, &err) < 0)
        listing_free(&list->incoming);
    bool has_changed = !listing_equals(&list->known, &list->incoming);
    listing_free(&list->known);
    list->known = list->incoming;
    list->incoming = (struct listing){0};
    if (kind == LIST_TOOLS)
        apps_note_tools(member);
    if (has_changed && gateway->is_up_to_date[kind] && !is_asked_for(gateway, kind))
        subscriptions_announce(gateway, kind);
}

void lists_fetch(struct member *member, enum list_kind kind) {
    struct list *list = &member->lists[kind];
    if (member->state != MEMBER_READY || list->id != 0)
        return;
    if (!member->has[kind]) {
        adopt(member, kind);
        return;
    }
    list->pages = 0;
    list->since = member->gateway->now;
    ask_for_page(member, kind, SPAN_NONE);
}

static void warn_once(struct member *member, enum list_kind kind, const char *what,
                      const char *why) {
    if (!member->lists[kind].has_warned)
        send_notice(member->gateway, "%s: left out %s of its %s: %s", member->name, what,
                    list_types[kind].array, why);
    member->lists[kind].has_warned = true;
}

/* Returns whether to go on to the next page. */
static bool take_page(struct member *member, enum list_kind kind, struct span result) {
    struct list *list = &member->lists[kind];
    struct error err;
    struct span item;
    struct json_cursor at = json_items(json_get(result, list_types[kind].array));
    while (json_next_item(&at, &item)) {
        int verdict = listing_add(&list->incoming, kind, member->name, member->gateway->name_limit,
                                  item, &err);
        if (verdict != 0)
            warn_once(member, kind, verdict > 0 ? "one" : "the rest", err.text);
        if (verdict < 0)
            return false;
    }
    if (message_next_cursor(result).ptr == NULL)
        return false;
    if (++list->pages < PAGES_MAX)
        return true;
    warn_once(member, kind, "the rest", "the pages do not end");
    return false;
}

bool lists_take_response(struct member *member, int64_t id, const struct message *message) {
    enum list_kind kind = 0;
    while (kind < LIST_KINDS && member->lists[kind].id != id)
        kind++;
    if (kind == LIST_KINDS)
        return false;
    struct list *list = &member->lists[kind];
    if (take_page(member, kind, message->result)) {
        ask_for_page(member, kind, message_next_cursor(message->result));
        return true;
    }
    list->id = 0;
    list->is_known = true;
    if (message->result.ptr != NULL)
        adopt(member, kind);
    listing_free(&list->incoming);
    if (list->is_stale) {
        list->is_stale = false;
        lists_fetch(member, kind);
    }
    return true;
}

bool lists_take_notification(struct member *member, const char *method) {
    bool is_ours = false;
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++) {
        if (strcmp(method, list_types[kind].changed) != 0)
            continue;
        is_ours = true;
        member->lists[kind].is_stale = member->lists[kind].id != 0;
        lists_fetch(member, kind);
    }
    return is_ours;
}

void lists_abandon(struct member *member) {
    for (enum list_kind kind = 0; kind < LIST_KINDS; kind++) {
        member->lists[kind].id = 0;
        member->lists[kind].is_stale = false;
        listing_free(&member->lists[kind].incoming);
    }
}

bool lists_is_awaited(const struct member *member, enum list_kind kind) {
    const struct gateway *gateway = member->gateway;
    const struct list *list = &member->lists[kind];
    if (member_is_starting(member))
        return gateway->now - gateway->met_at < gateway->waits.start_ms;
    return list->id != 0 && gateway->now - list->since < gateway->waits.list_ms;
}

bool lists_are_known(const struct gateway *gateway, enum list_kind kind) {
    for (size_t i = 0; i < gateway->member_count; i++)
        if (!gateway->members[i].lists[kind].is_known &&
            lists_is_awaited(&gateway->members[i], kind))
            return false;
    return true;
}

/* Many servers change a list without saying so. */
void lists_begin(struct gateway *gateway, struct call *call, struct span params) {
    for (size_t i = 0; json_get(params, "cursor").ptr == NULL && i < gateway->member_count; i++)
        lists_fetch(&gateway->members[i], call->route->list);
}

/* The call has a limit of its own, or a member whose list never stops changing would hold it up. */
bool lists_are_due(const struct gateway *gateway, const struct call *call) {
    enum list_kind kind = call->route->list;
    bool is_late = gateway->now - call->arrived_at >= gateway->waits.list_ms;
    for (size_t i = 0; i < gateway->member_count; i++)
        if (lists_is_awaited(&gateway->members[i], kind) &&
            !(is_late && gateway->members[i].lists[kind].is_known))
            return false;
    return gateway->hooks->backlog(gateway->context, GATEWAY_CLIENT) < GATEWAY_BACKLOG_HIGH_BYTES;
}

/* Appends a tool's members but for its name and its `_meta`. */
static void put_tool_body(struct buf *out, const struct call *call, struct span tool) {
    /* The legacy era knows only objects as structured results. */
    struct span output_type = json_get(json_get(tool, "outputSchema"), "type");
    bool keeps_schema = call->is_modern || json_string_is(output_type, "object");
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(tool); json_next_member(&at, &key, &value);) {
        bool is_replaced = json_string_is(key, "name") || message_key_resembles(key, "_meta");
        if (!is_replaced && (keeps_schema || !json_string_is(key, "outputSchema")))
            buf_printf(out, "%.*s,", SPAN_ARG(span_between(key.ptr, span_end(value))));
    }
}

static void put_tool(struct buf *out, struct member *member, const struct call *call,
                     const struct listed_item *item) {
    buf_add_char(out, '{');
    json_build_put_string(out, "name", span_of(item->key));
    put_tool_body(out, call, item->json);
    apps_put_tool_meta(out, member, item->json);
    json_build_close(out, '}');
    if (!apps_lists_bare(member, item->json))
        return;
    buf_add_char(out, '{');
    json_build_put(out, "name", json_get(item->json, "name"));
    put_tool_body(out, call, item->json);
    buf_add_str(out, APPS_BARE_META);
    json_build_close(out, '}');
}

static void put_prompt(struct buf *out, const struct listed_item *item) {
    buf_add_char(out, '{');
    json_build_put_string(out, "name", span_of(item->key));
    json_build_copy_except(out, item->json, KEYS("name"));
    json_build_close(out, '}');
}

/* `uri` is the member that identifies it. */
static void put_resource(struct buf *out, struct member *member, const char *uri,
                         const struct listed_item *item) {
    buf_printf(out, "{\"name\":\"%s" NAMES_SEPARATOR "%.*s\",\"%s\":", member->name,
               SPAN_ARG(json_string_inside(json_get(item->json, "name"))), uri);
    uris_put_listed(out, member, json_get(item->json, uri));
    buf_add_char(out, ',');
    json_build_copy_except(out, item->json, KEYS("name", uri));
    json_build_close(out, '}');
}

static void put_item(struct buf *out, struct member *member, const struct call *call,
                     const struct listed_item *item) {
    enum list_kind kind = call->route->list;
    if (kind == LIST_TOOLS)
        put_tool(out, member, call, item);
    else if (kind == LIST_PROMPTS)
        put_prompt(out, item);
    else
        put_resource(out, member, list_types[kind].uri, item);
}

/* A cursor is SERVER/INDEX, of the next item. */
static bool read_cursor(struct gateway *gateway, struct span cursor, size_t *member_at,
                        uint64_t *item_at) {
    if (cursor.ptr == NULL || json_string_is(cursor, ""))
        return true;
    struct span rest = json_type(cursor) == JSON_STRING ? json_string_inside(cursor) : SPAN_NONE;
    struct span name;
    const struct member *member = text_split(&rest, '/', &name) ? member_find(gateway, name) : NULL;
    *member_at = member != NULL ? member->index : 0;
    return member != NULL && text_to_uint(rest, UINT32_MAX, item_at);
}

/* Ends the array, and adds a cursor if anything is left. */
static void put_page(struct buf *out, struct gateway *gateway, const struct call *call,
                     size_t member_at, size_t item_at) {
    for (; member_at < gateway->member_count; member_at++, item_at = 0) {
        struct member *member = &gateway->members[member_at];
        const struct listing *known = &member->lists[call->route->list].known;
        for (; item_at < known->len; item_at++) {
            if (out->len >= PAGE_BYTES) {
                json_build_close(out, ']');
                buf_printf(out, "\"nextCursor\":\"%s/%zu\",", member->name, item_at);
                return;
            }
            if (!known->items[item_at].is_repeat)
                put_item(out, member, call, &known->items[item_at]);
        }
    }
    json_build_close(out, ']');
}

void lists_answer(struct gateway *gateway, struct call *call, struct span params) {
    size_t member_at = 0;
    uint64_t item_at = 0;
    if (!read_cursor(gateway, json_get(params, "cursor"), &member_at, &item_at)) {
        calls_fail(gateway, call, RPC_INVALID_PARAMS, "that is not a cursor of this list");
        return;
    }
    AUTO_BUF struct buf members = {0};
    buf_printf(&members, "\"%s\":[", list_types[call->route->list].array);
    put_page(&members, gateway, call, member_at, (size_t)item_at);
    if (call->is_modern)
        buf_add_str(&members, NOT_CACHEABLE);
    gateway->is_up_to_date[call->route->list] = true;
    calls_answer(gateway, call, &members);
}
