#include "lazy/listens.h"

#include "lazy/cache_key.h"
#include "mcp/listen.h"

static struct open_listen *find(struct listens *listens, struct span id) {
    for (size_t i = 0; i < LISTENS_MAX; i++) {
        struct open_listen *item = &listens->items[i];
        if (item->request != NULL && mcp_id_equal(item->request->id, id))
            return item;
    }
    return NULL;
}

static void drop(struct open_listen *subscription) {
    free(subscription->request);
    *subscription = (struct open_listen){0};
}

bool listens_add(struct listens *listens, const struct mcp_message *request) {
    if (request->line.len > CACHE_REQUEST_MAX_BYTES)
        return false;
    for (size_t i = 0; i < LISTENS_MAX; i++) {
        if (listens->items[i].request != NULL)
            continue;
        listens->items[i].request = mcp_message_copy(request);
        return true;
    }
    return false;
}

bool listens_accept(struct listens *listens, const struct mcp_message *request,
                    const struct mcp_sink *client) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct mcp_filter filter = mcp_filter_read(request->params);
    if (filter.has_unknown || mcp_filter_has_uris(&filter))
        return false;
    if (!listens_add(listens, request))
        return false;
    filter.uris = SPAN_NONE;
    mcp_send(client, mcp_write_acknowledgement(&draft, request->id, &filter));
    return true;
}

void listens_cancel(struct listens *listens, struct span id) {
    struct open_listen *subscription = find(listens, id);
    if (subscription != NULL)
        drop(subscription);
}

void listens_announce(const struct listens *listens, enum mcp_list list,
                      const struct mcp_sink *client) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    for (size_t i = 0; i < LISTENS_MAX; i++) {
        const struct mcp_message *request = listens->items[i].request;
        if (request == NULL || !mcp_filter_read(request->params).lists[list])
            continue;
        mcp_begin_for_listener(&draft, request->id, mcp_lists[list].changed);
        mcp_send(client, mcp_end(&draft));
    }
}

/* A request may be refused, and so dropped, before `send` returns. That is why a copy is sent. */
void listens_hand_over(struct listens *listens, const struct mcp_sink *server) {
    for (size_t i = 0; i < LISTENS_MAX; i++) {
        struct open_listen *item = &listens->items[i];
        if (item->request == NULL)
            continue;
        AUTO_FREE struct mcp_message *request = mcp_message_copy(item->request);
        item->is_handed_over = true;
        mcp_send(server, request);
    }
}

/* The id of the subscription that a server's message would acknowledge or end. */
static struct span id_in(const struct mcp_message *message) {
    if (message->kind == MCP_RESPONSE)
        return message->id;
    if (message->method == MCP_LISTEN_ACKNOWLEDGED)
        return mcp_listener_id(message);
    return mcp_cancelled_id(message);
}

bool listens_hear_server(struct listens *listens, const struct mcp_message *message,
                         bool is_being_replaced) {
    struct open_listen *subscription = find(listens, id_in(message));
    if (subscription == NULL)
        return true;
    bool was_handed_over = subscription->is_handed_over;
    subscription->is_handed_over = false;
    if (message->method == MCP_LISTEN_ACKNOWLEDGED)
        return !was_handed_over;
    /* It was we who promised news of the lists. A server without subscriptions just has none. */
    if (was_handed_over && mcp_error_code(message->error) == MCP_METHOD_NOT_FOUND)
        return false;
    if (is_being_replaced)
        return false;
    drop(subscription);
    return true;
}

void listens_free(struct listens *listens) {
    for (size_t i = 0; i < LISTENS_MAX; i++)
        drop(&listens->items[i]);
}
