#include "gateway/router.h"

#include "base/json_build.h"
#include "gateway/apps.h"
#include "gateway/bridge.h"
#include "gateway/names.h"
#include "gateway/uris.h"
#include "mcp/era.h"
#include "mcp/listen.h"
#include "mcp/own_error.h"

#define CALLS_MAX 8192       /* waiting for one server, or open there */
#define WAITING_ALL_MAX 1024 /* each of these is looked at again after every event */

/* All that we route. What the servers turn out to have is not known in time, and can change. */
#define CAPABILITIES                                                                               \
    "\"capabilities\":{\"tools\":{\"listChanged\":true},\"prompts\":{\"listChanged\":true},"       \
    "\"resources\":{\"listChanged\":true,\"subscribe\":true},\"logging\":{},\"completions\":{}},"

/* Each wait ends when every server has done its part, or has had its time for that. */
enum wait_for {
    WAIT_NOTHING,
    WAIT_OPENINGS,  /* which bring the servers' instructions */
    WAIT_TOOLS,     /* the first lists, or the quickest server could pass for a tool's owner */
    WAIT_RESOURCES, /* the same for resources and templates */
    WAIT_LIST,      /* a fresh copy of the list that the request asks for */
};

/* The data of an entry in a queue. */
struct waiting_request {
    struct client_request request;
    enum wait_for wait;
    int64_t since;
    struct mcp_message *copy; /* what `request` lies in, once it is in a queue */
};

static void answer_opening(struct router *router, const struct client_request *request) {
    struct peers *peers = router->peers;
    AUTO_BUF struct buf members = {0};
    AUTO_BUF struct buf text = {0};
    if (request->is_modern)
        buf_add_str(&members, MCP_SUPPORTED_REVISIONS);
    else
        buf_printf(&members, "\"protocolVersion\":\"%s\",\"serverInfo\":" MCP_OWN_INFO ",",
                   mcp_legacy_revision(json_get(request->message->params, "protocolVersion")));
    buf_add_str(&members, CAPABILITIES);
    for (size_t i = 0; i < peers->server_count; i++) {
        const struct upstream *server = &peers->servers[i];
        if (server->instructions.len > 0)
            buf_printf(&text, "%s# %s (its names here begin with %s" NAMES_SEPARATOR ")\n\n%s",
                       text.len > 0 ? "\n\n" : "", server->name, server->name,
                       buf_str(&server->instructions));
    }
    if (text.len > 0)
        json_build_put_string(&members, "instructions", buf_view(&text));
    downstream_answer(&peers->client, request, buf_view(&members));
}

static void answer_ping(struct router *router, const struct client_request *request) {
    downstream_answer(&router->peers->client, request, SPAN_NONE);
}

static void answer_log_level(struct router *router, const struct client_request *request) {
    struct peers *peers = router->peers;
    int rank = mcp_log_rank(json_get(request->message->params, "level"));
    if (rank == 0) {
        downstream_fail(&peers->client, request->message->id, MCP_INVALID_PARAMS,
                        "that is not a log level");
        return;
    }
    peers->client.log_rank = rank;
    for (size_t i = 0; i < peers->server_count; i++)
        upstream_set_log_level(&peers->servers[i]);
    downstream_answer(&peers->client, request, SPAN_NONE);
}

static void answer_list(struct router *router, const struct client_request *request) {
    lists_answer(router->peers, request);
}

static void answer_subscription(struct router *router, const struct client_request *request) {
    if (request->message->method == MCP_SUBSCRIBE)
        subscriptions_add(router->subscriptions, request);
    else if (request->message->method == MCP_UNSUBSCRIBE)
        subscriptions_remove(router->subscriptions, request);
    else
        subscriptions_listen(router->subscriptions, request);
}

/* Each of these finds the server that a request is for. NULL on failure. */
static struct upstream *by_name(const struct peers *peers, const struct client_request *request,
                                struct error *err) {
    char name[MCP_NAME_MAX_BYTES + 1];
    if (!mcp_read_name(request->name, name)) {
        error_format(err, "the request has no usable name");
        return NULL;
    }
    struct upstream *server = upstream_find_by_prefix(peers, name);
    if (server == NULL && request->message->method == MCP_TOOLS_CALL)
        return apps_find_owner(peers, name, err);
    if (server == NULL)
        error_format(err, NAMES_UNKNOWN_FORMAT, name);
    return server;
}

static struct upstream *by_uri(const struct peers *peers, const struct client_request *request,
                               struct error *err) {
    return uris_find_server(peers, request->uri, err);
}

static struct upstream *by_ref(const struct peers *peers, const struct client_request *request,
                               struct error *err) {
    return request->refers_to_prompt ? by_name(peers, request, err) : by_uri(peers, request, err);
}

/* A method that is routed either goes to a server, or has an answer of ours. */
static const struct route {
    enum wait_for wait;
    struct upstream *(*find_server)(const struct peers *peers, const struct client_request *request,
                                    struct error *err);
    void (*answer)(struct router *router, const struct client_request *request);
} routes[MCP_METHOD_COUNT] = {
    [MCP_TOOLS_CALL] = {.wait = WAIT_TOOLS, .find_server = by_name},
    [MCP_PROMPTS_GET] = {.find_server = by_name},
    [MCP_RESOURCES_READ] = {.wait = WAIT_RESOURCES, .find_server = by_uri},
    [MCP_COMPLETE] = {.wait = WAIT_RESOURCES, .find_server = by_ref},
    [MCP_INITIALIZE] = {.wait = WAIT_OPENINGS, .answer = answer_opening},
    [MCP_DISCOVER] = {.wait = WAIT_OPENINGS, .answer = answer_opening},
    [MCP_PING] = {.answer = answer_ping},
    [MCP_SET_LOG_LEVEL] = {.answer = answer_log_level},
    [MCP_TOOLS_LIST] = {.wait = WAIT_LIST, .answer = answer_list},
    [MCP_PROMPTS_LIST] = {.wait = WAIT_LIST, .answer = answer_list},
    [MCP_RESOURCES_LIST] = {.wait = WAIT_LIST, .answer = answer_list},
    [MCP_TEMPLATES_LIST] = {.wait = WAIT_LIST, .answer = answer_list},
    [MCP_SUBSCRIBE] = {.wait = WAIT_RESOURCES, .answer = answer_subscription},
    [MCP_UNSUBSCRIBE] = {.wait = WAIT_RESOURCES, .answer = answer_subscription},
    [MCP_LISTEN] = {.wait = WAIT_RESOURCES, .answer = answer_subscription},
};

/* The modern era has no ping, but a client that sends one is answered all the same. */
static bool is_routed(enum mcp_method method, bool is_modern) {
    if (routes[method].find_server == NULL && routes[method].answer == NULL)
        return false;
    return method == MCP_PING || mcp_method_is_in_era(method, is_modern);
}

/* Two requests need less than their routes wait for. A tool's prefix names its server, and a client
 * may listen for list changes as part of connecting, which no server should hold up. */
static enum wait_for wait_of(const struct router *router, const struct client_request *request) {
    enum mcp_method method = request->message->method;
    if (method == MCP_TOOLS_CALL && !apps_is_bare_name(router->peers, request->name))
        return WAIT_NOTHING;
    if (method == MCP_LISTEN) {
        struct mcp_filter filter = mcp_filter_read(request->message->params);
        if (!mcp_filter_has_uris(&filter))
            return WAIT_NOTHING;
    }
    return routes[method].wait;
}

static bool waits_for(const struct router *router, const struct upstream *server,
                      const struct waiting_request *waiting) {
    const struct peers *peers = router->peers;
    const struct gateway_waits *limits = &peers->options.waits;
    int64_t opening_ms = waiting->request.is_modern ? limits->probe_ms : limits->handshake_ms;
    switch (waiting->wait) {
    case WAIT_OPENINGS:
        return upstream_is_starting(server) && server->state < UPSTREAM_OPENED &&
               peers->now - peers->client.known_since < opening_ms;
    case WAIT_TOOLS:
        return lists_awaits_first(router->lists, server, MCP_LIST_TOOLS);
    case WAIT_RESOURCES:
        return lists_awaits_first(router->lists, server, MCP_LIST_RESOURCES) ||
               lists_awaits_first(router->lists, server, MCP_LIST_TEMPLATES);
    case WAIT_LIST:
        /* The request has a limit of its own, as a server's list may never stop changing. */
        if (peers->now - waiting->since >= limits->list_ms)
            return lists_awaits_first(router->lists, server, waiting->request.list);
        return lists_awaits(router->lists, server, waiting->request.list);
    default:
        return false;
    }
}

static bool wait_is_over(const struct router *router, const struct waiting_request *waiting) {
    for (size_t i = 0; i < router->peers->server_count; i++)
        if (waits_for(router, &router->peers->servers[i], waiting))
            return false;
    /* Lists are long, and would pile up for a client that keeps asking and does not read. */
    return waiting->wait != WAIT_LIST || !downstream_is_behind(&router->peers->client);
}

/* Nothing here can fail: the message has been read before, its id is that of an open request, and
 * a queue is never longer than the client's own table. */
static void enqueue(struct waiting_queue *queue, const struct waiting_request *waiting) {
    struct mcp_message *copy = mcp_message_copy(waiting->request.message);
    struct waiting_request *kept =
        mcp_pending_add(&queue->requests, copy->id, copy->method, sizeof *kept, NULL)->data;
    *kept = (struct waiting_request){.wait = waiting->wait, .since = waiting->since, .copy = copy};
    (void)client_request_read(&kept->request, copy, NULL);
    queue->bytes += copy->line.len;
}

/* Frees the request with this id, if there is one. */
static void dequeue(struct waiting_queue *queue, struct span id) {
    AUTO_FREE struct mcp_open_request *entry = mcp_pending_take(&queue->requests, id);
    if (entry == NULL)
        return;
    struct waiting_request *waiting = entry->data;
    queue->bytes -= waiting->copy->line.len;
    free(waiting->copy);
}

/* A shortened name can be turned back only with the server's list. */
static bool takes_calls(const struct router *router, const struct upstream *server) {
    return server->state == UPSTREAM_READY &&
           !lists_awaits_first(router->lists, server, MCP_LIST_TOOLS) &&
           !lists_awaits_first(router->lists, server, MCP_LIST_PROMPTS);
}

/* We keep reading the client when one server falls behind, so what that cannot take is refused. */
static int check_room(const struct router *router, const struct upstream *server,
                      struct error *err) {
    const struct waiting_queue *queue = &router->for_server[server->index];
    if (queue->requests.count + server->call_count >= CALLS_MAX)
        return error_set(err, "%s has %d calls open; wait for some to end", server->name,
                         CALLS_MAX);
    if (upstream_backlog(server) + queue->bytes + server->kept_bytes >= UPSTREAM_UNREAD_MAX_BYTES)
        return error_set(err, "%s is %zu MiB behind; wait for it to catch up", server->name,
                         UPSTREAM_UNREAD_MAX_BYTES / MIB);
    return supervisor_check(&server->supervisor, router->peers->now, err);
}

static void forward(struct upstream *server, const struct client_request *request) {
    if (request->message->method == MCP_COMPLETE && !server->has_completions)
        downstream_answer(&server->peers->client, request,
                          span_of("\"completion\":{\"values\":[]},"));
    else if (!bridge_resume(server, request))
        calls_forward(server, request);
}

/* For a request whose wait for all servers is over. */
static void serve(struct router *router, const struct waiting_request *waiting) {
    const struct client_request *request = &waiting->request;
    const struct route *route = &routes[request->message->method];
    if (route->answer != NULL) {
        route->answer(router, request);
        return;
    }
    struct downstream *client = &router->peers->client;
    struct error err;
    struct upstream *server = route->find_server(router->peers, request, &err);
    if (server == NULL)
        downstream_fail(client, request->message->id, MCP_INVALID_PARAMS, err.text);
    else if (check_room(router, server, &err) < 0)
        downstream_fail(client, request->message->id, MCP_INTERNAL_ERROR, err.text);
    else if (router->for_server[server->index].requests.count == 0 && takes_calls(router, server))
        forward(server, request);
    else
        enqueue(&router->for_server[server->index], waiting);
}

/* Many servers change a list without saying so, so each request for a first page fetches it. */
static void refresh_list(struct router *router, const struct client_request *request) {
    if (json_get(request->message->params, "cursor").ptr != NULL)
        return;
    for (size_t i = 0; i < router->peers->server_count; i++)
        lists_fetch(router->lists, &router->peers->servers[i], request->list);
}

/* Returns 0 once the request is open, or the code to refuse it with. */
static int open_request(struct peers *peers, const struct mcp_message *message,
                        struct client_request *request, struct error *err) {
    if (!is_routed(message->method, mcp_is_modern(message))) {
        error_format(err, "the gateway does not route %s", message->method_name);
        return MCP_METHOD_NOT_FOUND;
    }
    if (client_request_read(request, message, err) < 0)
        return MCP_INVALID_REQUEST;
    return downstream_open(&peers->client, request, peers->now, err) < 0 ? MCP_INVALID_REQUEST : 0;
}

void router_take_request(struct router *router, const struct mcp_message *message) {
    struct downstream *client = &router->peers->client;
    if (mcp_is_unsupported(message)) {
        AUTO_DRAFT struct mcp_draft draft = {0};
        mcp_send(&client->sink, mcp_write_unsupported_revision(&draft, message));
        return;
    }
    struct waiting_request waiting = {.since = router->peers->now};
    struct error err;
    int code = open_request(router->peers, message, &waiting.request, &err);
    if (code != 0) {
        mcp_send_own_error(&client->sink, message->id, (enum mcp_code)code, err.text);
        return;
    }
    waiting.wait = wait_of(router, &waiting.request);
    if (waiting.wait == WAIT_LIST)
        refresh_list(router, &waiting.request);
    if (wait_is_over(router, &waiting))
        serve(router, &waiting);
    else if (router->for_all.requests.count == WAITING_ALL_MAX ||
             router->for_all.bytes >= UPSTREAM_UNREAD_MAX_BYTES)
        downstream_fail(client, message->id, MCP_INTERNAL_ERROR,
                        "too many requests are waiting for the servers; try again later");
    else
        enqueue(&router->for_all, &waiting);
}

void router_take_cancellation(struct router *router, const struct mcp_message *message) {
    AUTO_FREE struct mcp_open_request *request =
        mcp_pending_take(&router->peers->client.requests, mcp_cancelled_id(message));
    if (request == NULL)
        return;
    if (request->data != NULL) {
        call_cancel(request->data, json_get(message->params, "reason"));
        return;
    }
    subscriptions_cancel(router->subscriptions, request->id);
    dequeue(&router->for_all, request->id);
    for (size_t i = 0; i < router->peers->server_count; i++)
        dequeue(&router->for_server[i], request->id);
}

void router_release(struct router *router) {
    struct peers *peers = router->peers;
    for (struct mcp_open_request *at = router->for_all.requests.oldest, *next; at != NULL;
         at = next) {
        next = at->newer;
        if (!wait_is_over(router, at->data))
            continue;
        serve(router, at->data);
        dequeue(&router->for_all, at->id);
    }
    for (size_t i = 0; i < peers->server_count; i++) {
        struct waiting_queue *queue = &router->for_server[i];
        while (queue->requests.oldest != NULL && takes_calls(router, &peers->servers[i])) {
            const struct mcp_open_request *oldest = queue->requests.oldest;
            const struct waiting_request *waiting = oldest->data;
            forward(&peers->servers[i], &waiting->request);
            dequeue(queue, oldest->id);
        }
    }
}

void router_fail_waiting(struct router *router, struct waiting_queue *queue, const char *why) {
    while (queue->requests.oldest != NULL) {
        struct span id = queue->requests.oldest->id;
        downstream_fail(&router->peers->client, id, MCP_INTERNAL_ERROR, why);
        dequeue(queue, id);
    }
    mcp_pending_free(&queue->requests);
}

bool router_holds_list(const struct router *router, enum mcp_list list) {
    for (struct mcp_open_request *at = router->for_all.requests.oldest; at != NULL; at = at->newer)
        if (at->method == mcp_lists[list].method)
            return true;
    return false;
}
