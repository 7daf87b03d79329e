#include "gateway/subscriptions.h"

#include "base/json_build.h"
#include "gateway/send.h"
#include "gateway/uris.h"
#include "mcp/listen.h"

#define SUBSCRIPTIONS_MAX 1024 /* at one server */
#define LISTENERS_MAX 64

static bool is_subscribed(const struct server_subscriptions *own, const char *server_uri) {
    for (size_t i = 0; i < own->len; i++)
        if (strcmp(own->items[i].server_uri, server_uri) == 0)
            return true;
    return false;
}

static void tell_if_legacy(struct upstream *server, enum mcp_method method, const char *uri) {
    if (server->state != UPSTREAM_READY || server->is_modern)
        return;
    AUTO_BUF struct buf members = {0};
    json_build_put_string(&members, "uri", span_of(uri));
    upstream_tell(server, method, buf_view(&members));
}

/* We have one listener at a modern server, and replace it when what it has to cover changes. */
static void listen_if_modern(struct subscriptions *all, struct upstream *server) {
    struct server_subscriptions *own = &all->by_server[server->index];
    if (server->state != UPSTREAM_READY || !server->is_modern)
        return;
    AUTO_BUF struct buf uris = {0};
    buf_add_char(&uris, '[');
    for (size_t i = 0; i < own->len; i++) {
        buf_add_str(&uris, i > 0 ? "," : "");
        json_put_str(&uris, own->items[i].server_uri);
    }
    buf_add_char(&uris, ']');
    struct mcp_filter filter = {.uris = buf_view(&uris)};
    memcpy(filter.lists, server->has_list, sizeof filter.lists);
    AUTO_BUF struct buf members = {0};
    mcp_filter_put(&members, &filter);
    if (mcp_id_view(&own->listen_id).ptr != NULL)
        send_cancellation(&server->sink, mcp_id_view(&own->listen_id), SPAN_NONE);
    own->listen_id = upstream_tell(server, MCP_LISTEN, buf_view(&members));
}

void subscriptions_restore(struct subscriptions *all, struct upstream *server) {
    struct server_subscriptions *own = &all->by_server[server->index];
    own->listen_id = (struct mcp_id){0};
    for (size_t i = 0; i < own->len; i++)
        tell_if_legacy(server, MCP_SUBSCRIBE, own->items[i].server_uri);
    listen_if_modern(all, server);
}

/* Returns the resource's server, for the caller to pass to listen_if_modern. NULL on failure. */
static struct upstream *subscribe(struct subscriptions *all,
                                  const struct mcp_open_request *listener, struct span uri,
                                  struct error *err) {
    struct upstream *server = uris_find_server(all->peers, uri, err);
    if (server == NULL)
        return NULL;
    struct server_subscriptions *own = &all->by_server[server->index];
    for (size_t i = 0; i < own->len; i++)
        if (own->items[i].listener == listener && json_string_is(uri, own->items[i].client_uri))
            return server;
    if (!server->has_subscriptions || own->len == SUBSCRIPTIONS_MAX) {
        error_format(err, "%s takes no%s subscriptions", server->name,
                     server->has_subscriptions ? " more" : "");
        return NULL;
    }
    struct buf server_uri = {0};
    struct buf client_uri = {0};
    uris_unqualify(uri, &server_uri);
    json_string(uri, &client_uri);
    if (!is_subscribed(own, buf_str(&server_uri)))
        tell_if_legacy(server, MCP_SUBSCRIBE, buf_str(&server_uri));
    *ARRAY_ADD(own->items, own->len) = (struct subscription){.listener = listener,
                                                             .server_uri = buf_take(&server_uri),
                                                             .client_uri = buf_take(&client_uri)};
    return server;
}

/* `uri` is absent for all of the listener's. */
static void unsubscribe(struct subscriptions *all, struct upstream *server,
                        const struct mcp_open_request *listener, struct span uri) {
    struct server_subscriptions *own = &all->by_server[server->index];
    size_t old_len = own->len;
    for (size_t i = old_len; i-- > 0;) {
        struct subscription item = own->items[i];
        if (item.listener != listener || (uri.ptr != NULL && !json_string_is(uri, item.client_uri)))
            continue;
        own->items[i] = own->items[--own->len];
        if (!is_subscribed(own, item.server_uri))
            tell_if_legacy(server, MCP_UNSUBSCRIBE, item.server_uri);
        free(item.server_uri);
        free(item.client_uri);
    }
    if (own->len != old_len)
        listen_if_modern(all, server);
}

void subscriptions_add(struct subscriptions *all, const struct client_request *request) {
    struct error err;
    struct upstream *server = subscribe(all, NULL, request->uri, &err);
    if (server == NULL) {
        downstream_fail(&all->peers->client, request->message->id, MCP_INVALID_PARAMS, err.text);
        return;
    }
    listen_if_modern(all, server);
    downstream_answer(&all->peers->client, request, SPAN_NONE);
}

void subscriptions_remove(struct subscriptions *all, const struct client_request *request) {
    for (size_t i = 0; request->uri.ptr != NULL && i < all->peers->server_count; i++)
        unsubscribe(all, &all->peers->servers[i], NULL, request->uri);
    downstream_answer(&all->peers->client, request, SPAN_NONE);
}

/* Appends an array of those of the URIs that could be subscribed to. */
static void subscribe_listener(struct subscriptions *all, const struct mcp_open_request *listener,
                               struct span uris, struct buf *accepted) {
    bool is_affected[GATEWAY_SERVERS_MAX] = {0};
    struct span uri;
    buf_add_char(accepted, '[');
    for (struct json_cursor at = json_items(uris); json_next_item(&at, &uri);) {
        const struct upstream *server = subscribe(all, listener, uri, NULL);
        if (server == NULL)
            continue;
        is_affected[server->index] = true;
        buf_printf(accepted, "%s%.*s", accepted->len > 1 ? "," : "", SPAN_ARG(uri));
    }
    buf_add_char(accepted, ']');
    for (size_t i = 0; i < all->peers->server_count; i++)
        if (is_affected[i])
            listen_if_modern(all, &all->peers->servers[i]);
}

void subscriptions_listen(struct subscriptions *all, const struct client_request *request) {
    struct downstream *client = &all->peers->client;
    struct span id = request->message->id;
    struct mcp_filter filter = mcp_filter_read(request->message->params);
    struct mcp_open_request *listener = NULL;
    if (all->listeners.count < LISTENERS_MAX)
        listener = mcp_pending_add(&all->listeners, id, MCP_LISTEN, sizeof filter.lists, NULL);
    if (listener == NULL) {
        downstream_fail(client, id, MCP_INTERNAL_ERROR, "too many subscriptions; cancel some");
        return;
    }
    memcpy(listener->data, filter.lists, sizeof filter.lists);
    /* A listener may have its lists from a cache, or from an earlier gateway. */
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        client->knows_list[list] |= filter.lists[list];
    AUTO_BUF struct buf accepted = {0};
    if (filter.uris.ptr != NULL) {
        subscribe_listener(all, listener, filter.uris, &accepted);
        filter.uris = buf_view(&accepted);
    }
    AUTO_DRAFT struct mcp_draft draft = {0};
    mcp_send(&client->sink, mcp_write_acknowledgement(&draft, id, &filter));
}

void subscriptions_cancel(struct subscriptions *all, struct span id) {
    AUTO_FREE struct mcp_open_request *listener = mcp_pending_take(&all->listeners, id);
    for (size_t i = 0; listener != NULL && i < all->peers->server_count; i++)
        unsubscribe(all, &all->peers->servers[i], listener, SPAN_NONE);
}

void subscriptions_announce(struct subscriptions *all, enum mcp_list list) {
    struct downstream *client = &all->peers->client;
    if (!client->knows_list[list])
        return;
    if (client->is_legacy) {
        send_notification(&client->sink, mcp_lists[list].changed);
        client->knows_list[list] = false;
    }
    for (struct mcp_open_request *at = all->listeners.oldest; at != NULL; at = at->newer) {
        const bool *wants_list = at->data;
        if (!wants_list[list])
            continue;
        AUTO_DRAFT struct mcp_draft draft = {0};
        mcp_begin_for_listener(&draft, at->id, mcp_lists[list].changed);
        mcp_send(&client->sink, mcp_end(&draft));
        client->knows_list[list] = false;
    }
}

/* A server may report a change in a part of the resource that was subscribed to. */
void subscriptions_take_update(struct subscriptions *all, const struct upstream *server,
                               struct span params) {
    const struct server_subscriptions *own = &all->by_server[server->index];
    AUTO_BUF struct buf text = {0};
    if (!json_string(json_get(params, "uri"), &text))
        return;
    struct span uri = buf_view(&text);
    bool is_whole = is_subscribed(own, buf_str(&text));
    for (size_t i = 0; i < own->len; i++) {
        const struct subscription *item = &own->items[i];
        if (is_whole ? !span_is(uri, item->server_uri) : !span_starts(uri, item->server_uri))
            continue;
        AUTO_DRAFT struct mcp_draft draft = {0};
        struct span id = item->listener != NULL ? item->listener->id : SPAN_NONE;
        struct buf *out = mcp_begin_for_listener(&draft, id, MCP_RESOURCE_UPDATED);
        buf_add_str(out, "\"uri\":\"");
        json_put_escaped(out, span_of(item->client_uri));
        json_put_escaped(out, span_skip(uri, strlen(item->server_uri)));
        buf_add_char(out, '"');
        mcp_send(&all->peers->client.sink, mcp_end(&draft));
    }
}

void subscriptions_free(struct subscriptions *all) {
    for (size_t i = 0; i < all->peers->server_count; i++) {
        struct server_subscriptions *own = &all->by_server[i];
        for (size_t k = 0; k < own->len; k++) {
            free(own->items[k].server_uri);
            free(own->items[k].client_uri);
        }
        free(own->items);
    }
    mcp_pending_free(&all->listeners);
}
