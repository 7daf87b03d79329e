#include "gateway/waiting.h"

static bool waits_for(const struct lists *lists, const struct upstream *server,
                      const struct waiting_request *waiting) {
    const struct peers *peers = server->peers;
    const struct gateway_waits *limits = &peers->options.waits;
    switch (waiting->wait) {
    case WAIT_NOTHING:
        break;
    case WAIT_OPENINGS:
        return upstream_is_starting(server) && server->state < UPSTREAM_OPENED &&
               peers->now - peers->client.known_since <
                   (waiting->request.is_modern ? limits->probe_ms : limits->handshake_ms);
    case WAIT_TOOLS:
        return lists_awaits_first(lists, server, MCP_LIST_TOOLS);
    case WAIT_RESOURCES:
        return lists_awaits_first(lists, server, MCP_LIST_RESOURCES) ||
               lists_awaits_first(lists, server, MCP_LIST_TEMPLATES);
    case WAIT_LIST:
        /* The request has a limit of its own, as a server's list may never stop changing. */
        if (peers->now - waiting->since >= limits->list_ms)
            return lists_awaits_first(lists, server, waiting->request.list);
        return lists_awaits(lists, server, waiting->request.list);
    }
    return false;
}

bool waiting_is_over(const struct peers *peers, const struct lists *lists,
                     const struct waiting_request *waiting) {
    for (size_t i = 0; i < peers->server_count; i++)
        if (waits_for(lists, &peers->servers[i], waiting))
            return false;
    /* A short request draws a long list, so one that is asked for again and again could pile up. */
    return waiting->wait != WAIT_LIST || !downstream_is_behind(&peers->client);
}

/* Nothing here can fail: the message has been read before, its id is that of an open request, and
 * a queue is never longer than the client's own table. */
void waiting_add(struct waiting_queue *queue, const struct waiting_request *waiting) {
    struct mcp_message *copy = mcp_message_copy(waiting->request.message);
    struct waiting_request *kept =
        mcp_pending_add(&queue->requests, copy->id, copy->method, sizeof *kept, NULL)->data;
    *kept = (struct waiting_request){.wait = waiting->wait, .since = waiting->since, .copy = copy};
    (void)client_request_read(&kept->request, copy, NULL);
    queue->bytes += copy->line.len;
}

void waiting_remove(struct waiting_queue *queue, struct span id) {
    AUTO_FREE struct mcp_open_request *entry = mcp_pending_take(&queue->requests, id);
    if (entry == NULL)
        return;
    struct waiting_request *waiting = entry->data;
    queue->bytes -= waiting->copy->line.len;
    free(waiting->copy);
}

void waiting_fail_all(struct waiting_queue *queue, struct downstream *client, const char *why) {
    while (queue->requests.oldest != NULL) {
        downstream_fail(client, queue->requests.oldest->id, MCP_INTERNAL_ERROR, why);
        waiting_remove(queue, queue->requests.oldest->id);
    }
    mcp_pending_free(&queue->requests);
}
