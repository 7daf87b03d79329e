/* A tool names its app's page in `_meta`, and the page calls its server's tools through the client,
 * by the names that the server gave them. The client takes us for one server, and does not say
 * which page a call comes from. So:
 *  - A page's URI always holds its member's name.
 *  - A tool of a member with an app also goes by its bare name, unless another such has that too.
 *    Clients such as VS Code look a page's call up in the list, so it is listed, for apps alone.
 *  - The tools of members with no app are marked as the model's alone, so that no page has them. */
#include "gateway/state.h"

#include "gateway/names.h"

static bool client_shows_apps(const struct gateway *gateway) {
    struct span extensions = json_get(buf_view(&gateway->capabilities), "extensions");
    return json_get(extensions, META_PREFIX "ui").ptr != NULL;
}

/* Calls `visit` with each string in a `_meta` that any client could take for the URI of a page. */
static void each_view(struct span meta, void (*visit)(void *context, struct span uri),
                      void *context) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(meta); json_next_member(&at, &key, &value);) {
        bool is_older_form = message_key_resembles(key, "ui/resourceUri") ||
                             message_key_resembles(key, "openai/outputTemplate");
        if (is_older_form && json_type(value) == JSON_STRING)
            visit(context, value);
        if (!message_key_resembles(key, "ui"))
            continue;
        for (struct json_cursor in = json_members(value); json_next_member(&in, &key, &value);)
            if (message_key_resembles(key, "resourceUri") && json_type(value) == JSON_STRING)
                visit(context, value);
    }
}

static void note_view(void *context, struct span uri) {
    (void)uri;
    ((struct member *)context)->has_app = true;
}

void apps_note_tools(struct member *member) {
    const struct listing *tools = &member->lists[LIST_TOOLS].known;
    for (size_t i = 0; i < tools->len && !member->has_app; i++)
        each_view(json_get(tools->items[i].json, "_meta"), note_view, member);
}

struct rewrite {
    struct splice *splice;
    struct member *member;
};

static void qualify_view(void *context, struct span uri) {
    const struct rewrite *rewrite = context;
    uris_put_view(splice_cut(rewrite->splice, uri), rewrite->member, uri);
}

void apps_qualify_views(struct splice *splice, struct member *member, struct span meta) {
    each_view(meta, qualify_view, &(struct rewrite){splice, member});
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

static bool any_has_app(const struct gateway *gateway) {
    for (size_t i = 0; i < gateway->member_count; i++)
        if (gateway->members[i].has_app)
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

void apps_put_tool_meta(struct buf *out, struct member *member, struct span tool) {
    if (!member->has_app && any_has_app(member->gateway) && client_shows_apps(member->gateway)) {
        put_meta_closed_to_apps(out, tool);
        return;
    }
    AUTO_SPLICE struct splice splice = {.original = json_get(tool, "_meta")};
    struct span meta;
    struct error ignored;
    apps_qualify_views(&splice, member, splice.original);
    out->failed |= splice_finish(&splice, &meta, &ignored) < 0;
    json_build_put(out, "_meta", meta);
}

static bool app_may_call(const struct member *member, const char *name) {
    char exposed[NAMES_MAX_BYTES + 1];
    if (!member->has_app)
        return false;
    exposed_name(member->name, span_of(name), member->gateway->name_limit, exposed);
    const struct listed_item *item = listing_find(&member->lists[LIST_TOOLS].known, exposed);
    return item != NULL && json_string_is(json_get(item->json, "name"), name) &&
           is_visible_to(item->json, "app");
}

struct member *apps_find_owner(struct gateway *gateway, const char *name, struct error *err) {
    struct member *owner = NULL;
    for (size_t i = 0; i < gateway->member_count; i++) {
        struct member *member = &gateway->members[i];
        if (!app_may_call(member, name))
            continue;
        if (owner != NULL) {
            error_format(err,
                         "the apps of %s and %s both have a tool '%s', and a gateway cannot tell "
                         "whose page is calling; give one of them an entry of its own",
                         owner->name, member->name, name);
            return NULL;
        }
        owner = member;
    }
    if (owner == NULL)
        error_format(err, "no server has '%s'; names here are SERVER" NAMES_SEPARATOR "NAME", name);
    return owner;
}

bool apps_lists_bare(struct member *member, struct span tool) {
    struct gateway *gateway = member->gateway;
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    struct error ignored;
    return member->has_app && client_shows_apps(gateway) &&
           message_read_name(json_get(tool, "name"), name) &&
           member_find_by_prefix(gateway, name) == NULL &&
           apps_find_owner(gateway, name, &ignored) == member;
}
