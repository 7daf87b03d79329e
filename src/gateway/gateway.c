#include "gateway/gateway.h"

#include "gateway/bridge.h"
#include "gateway/names.h"
#include "gateway/router.h"
#include "gateway/send.h"
#include "gateway/server_requests.h"
#include "mcp/own_error.h"

struct gateway {
    struct peers peers;
    struct lists lists;
    struct subscriptions subscriptions;
    struct router router;
    bool is_closed;
};

static int check_names(const struct strv *names, struct error *err) {
    if (names->len > GATEWAY_SERVERS_MAX)
        return error_set(err, "%zu servers are too many for one gateway; the limit is %d",
                         names->len, GATEWAY_SERVERS_MAX);
    for (size_t i = 0; i < names->len; i++)
        if (names_check_server(names->items[i], err) < 0)
            return -1;
    return 0;
}

struct gateway *gateway_new(const struct gateway_options *options, struct error *err) {
    if (check_names(options->names, err) < 0)
        return NULL;
    struct gateway *gateway = NEW(struct gateway);
    struct peers *peers = &gateway->peers;
    peers->options = *options;
    peers->client.sink = options->client;
    peers->server_count = options->names->len;
    peers->servers = memory_alloc(peers->server_count, sizeof *peers->servers);
    for (size_t i = 0; i < peers->server_count; i++)
        peers->servers[i] = (struct upstream){.peers = peers,
                                              .index = i,
                                              .name = options->names->items[i],
                                              .sink = options->servers[i]};
    gateway->subscriptions.peers = peers;
    gateway->router.peers = peers;
    gateway->router.lists = &gateway->lists;
    gateway->router.subscriptions = &gateway->subscriptions;
    return gateway;
}

static void begin_event(struct gateway *gateway) {
    const struct gateway_options *options = &gateway->peers.options;
    gateway->peers.now = options->hooks->now_ms(options->context);
}

/* A change to a list is not announced to a client that is about to get that list anyway. */
static void end_event(struct gateway *gateway) {
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++) {
        if (gateway->lists.has_changed[list] && !router_holds_list(&gateway->router, list))
            subscriptions_announce(&gateway->subscriptions, list);
        gateway->lists.has_changed[list] = false;
    }
    router_release(&gateway->router);
}

static bool is_running(const struct upstream *server) {
    return server->state != UPSTREAM_DOWN && server->state != UPSTREAM_STOPPING;
}

/* Fails all that is open at a server which no longer runs, or that waits for it. */
static void fail_work(struct gateway *gateway, struct upstream *server, const char *why) {
    server_requests_withdraw(server, NULL);
    lists_abandon(&gateway->lists, server);
    for (struct call *call; (call = calls_next(server, NULL)) != NULL;)
        call_fail(call, why);
    mcp_pending_free(&server->ours);
    router_fail_waiting(&gateway->router, &gateway->router.for_server[server->index], why);
}

static void note_failure(struct gateway *gateway, struct upstream *server, const char *why) {
    struct error failure;
    error_format(&failure, "%s: %s", server->name, why);
    supervisor_note_failure(&server->supervisor, gateway->peers.now, &failure);
    if (!gateway->is_closed)
        upstream_notice(server, "%s; %s", why,
                        supervisor_restarts_unasked(&server->supervisor)
                            ? "restarting it"
                            : "a call to it will restart it");
    fail_work(gateway, server, failure.text);
}

static void start_server(struct gateway *gateway, struct upstream *server) {
    const struct gateway_options *options = &gateway->peers.options;
    struct error err;
    if (options->hooks->start(options->context, server->index, &err) == 0)
        server->state = UPSTREAM_STARTED;
    else
        note_failure(gateway, server, err.text);
}

static void stop_server(struct gateway *gateway, struct upstream *server, const char *why) {
    const struct gateway_options *options = &gateway->peers.options;
    server->state = UPSTREAM_STOPPING;
    note_failure(gateway, server, why);
    options->hooks->stop(options->context, server->index);
}

/* Takes a server's opening as far as the client's own has come. */
static void advance_opening(struct gateway *gateway, struct upstream *server) {
    const struct downstream *client = &gateway->peers.client;
    if (server->state == UPSTREAM_STARTED && client->is_known)
        upstream_open(server);
    if (server->state != UPSTREAM_OPENED || !client->is_initialized)
        return;
    upstream_make_ready(server);
    subscriptions_restore(&gateway->subscriptions, server);
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        lists_fetch(&gateway->lists, server, list);
}

static void tick_server(struct gateway *gateway, struct upstream *server) {
    bool has_calls = gateway->router.for_server[server->index].requests.count > 0;
    struct error err;
    if (server->state == UPSTREAM_DOWN && !gateway->is_closed &&
        supervisor_should_start(&server->supervisor, gateway->peers.now, has_calls))
        start_server(gateway, server);
    advance_opening(gateway, server);
    if (is_running(server) && upstream_check_silence(server, &err) < 0)
        stop_server(gateway, server, err.text);
    if (server->state == UPSTREAM_READY)
        bridge_tick(server);
}

/* Refuses a message that cannot be passed on, so that only what depends on it fails. If it was an
 * answer, returns an error to take in its place; otherwise NULL. `sender` is NULL for the client.
 */
static const struct mcp_message *refuse(struct gateway *gateway, const struct upstream *sender,
                                        const struct mcp_message *unreadable,
                                        struct mcp_draft *draft) {
    const struct gateway_options *options = &gateway->peers.options;
    const struct mcp_fault *fault = &unreadable->fault;
    struct error why;
    error_format(&why, "refused a message from %s: %s",
                 sender != NULL ? sender->name : "the client", fault->why);
    options->hooks->notice(options->context, why.text);
    /* A server's stray line may be a log message. A client's is always an error. */
    if (fault->meant == MCP_REQUEST || (fault->meant == MCP_UNREADABLE && sender == NULL))
        mcp_send(sender != NULL ? &sender->sink : &options->client,
                 mcp_write_refusal(draft, unreadable, why.text));
    /* The ids of our requests are all numbers, however the answer has written one. */
    int64_t number;
    if (fault->meant != MCP_RESPONSE || !mcp_id_number(fault->id, &number))
        return NULL;
    struct mcp_id id = mcp_id_of(number);
    return mcp_write_own_error(draft, mcp_id_view(&id), MCP_INTERNAL_ERROR, why.text);
}

static void take_client_notification(struct gateway *gateway, const struct mcp_message *message) {
    struct peers *peers = &gateway->peers;
    if (message->method == MCP_CANCELLED)
        router_take_cancellation(&gateway->router, message);
    else if (message->method == MCP_PROGRESS)
        server_requests_take_progress(peers, message);
    else if (message->method == MCP_INITIALIZED)
        peers->client.is_initialized = peers->client.is_known;
    else if (message->method == MCP_ROOTS_CHANGED)
        for (size_t i = 0; i < peers->server_count; i++)
            if (peers->servers[i].state == UPSTREAM_READY && !peers->servers[i].is_modern)
                send_notification(&peers->servers[i].sink, MCP_ROOTS_CHANGED);
}

static void take_client_response(struct gateway *gateway, const struct mcp_message *message) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    if (json_type(message->id) == JSON_STRING) {
        struct mcp_fault fault = {.why = "its id is a string, but the request's is a number",
                                  .meant = MCP_RESPONSE,
                                  .id = message->id};
        message = refuse(gateway, NULL, &(struct mcp_message){.fault = fault}, &draft);
    }
    if (message != NULL)
        bridge_take_answer(&gateway->peers, message);
}

void gateway_from_client(struct gateway *gateway, const struct mcp_message *message) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    if (gateway->is_closed)
        return;
    if (message->kind == MCP_UNREADABLE)
        message = refuse(gateway, NULL, message, &draft);
    if (message == NULL)
        return;
    begin_event(gateway);
    bool was_initialized = gateway->peers.client.is_initialized;
    if (message->kind == MCP_REQUEST)
        router_take_request(&gateway->router, message);
    else if (message->kind == MCP_RESPONSE)
        take_client_response(gateway, message);
    else
        take_client_notification(gateway, message);
    for (size_t i = 0; !was_initialized && i < gateway->peers.server_count; i++)
        advance_opening(gateway, &gateway->peers.servers[i]);
    end_event(gateway);
}

static void take_server_response(struct gateway *gateway, struct upstream *server,
                                 const struct mcp_message *message) {
    struct mcp_open_request *request = mcp_pending_find(&server->ours, message->id);
    if (request == NULL)
        return;
    if (request->data != NULL) {
        bridge_take_response(request->data, message);
        return;
    }
    enum mcp_list list;
    struct error err;
    bool is_list = mcp_list_of(request->method, &list);
    free(mcp_pending_take(&server->ours, message->id));
    if (is_list)
        lists_take_page(&gateway->lists, server, list, message);
    else if (upstream_take_opening(server, message, &err) < 0)
        stop_server(gateway, server, err.text);
    else
        advance_opening(gateway, server);
}

static void take_server_request(struct gateway *gateway, struct upstream *server,
                                const struct mcp_message *message) {
    if (upstream_backlog(server) >= 2 * UPSTREAM_UNREAD_MAX_BYTES) {
        stop_server(gateway, server, "it does not read the answers to its requests");
        return;
    }
    server_requests_take(server, message);
    bridge_send_queued(server);
}

static void take_server_notification(struct gateway *gateway, struct upstream *server,
                                     const struct mcp_message *message) {
    if (message->method == MCP_PROGRESS)
        calls_take_progress(server, message);
    else if (message->method == MCP_LOG_MESSAGE)
        calls_take_log(server, message);
    else if (message->method == MCP_CANCELLED)
        server_requests_take_cancellation(server, message);
    else if (message->method == MCP_RESOURCE_UPDATED)
        subscriptions_take_update(&gateway->subscriptions, server, message->params);
    else if (message->method == MCP_ELICITATION_COMPLETE && gateway->peers.client.is_legacy)
        mcp_send(&gateway->peers.client.sink, message);
    else
        lists_take_change(&gateway->lists, server, message->method);
}

void gateway_from_server(struct gateway *gateway, size_t index, const struct mcp_message *message) {
    struct upstream *server = &gateway->peers.servers[index];
    AUTO_DRAFT struct mcp_draft draft = {0};
    if (!is_running(server))
        return;
    if (message->kind == MCP_UNREADABLE)
        message = refuse(gateway, server, message, &draft);
    if (message == NULL)
        return;
    begin_event(gateway);
    if (message->kind == MCP_RESPONSE)
        take_server_response(gateway, server, message);
    else if (message->kind == MCP_REQUEST)
        take_server_request(gateway, server, message);
    else if (server->state == UPSTREAM_READY)
        take_server_notification(gateway, server, message);
    supervisor_note_message(&server->supervisor, gateway->peers.now, server->ours.count > 0);
    end_event(gateway);
}

void gateway_tick(struct gateway *gateway) {
    begin_event(gateway);
    for (size_t i = 0; i < gateway->peers.server_count; i++)
        tick_server(gateway, &gateway->peers.servers[i]);
    end_event(gateway);
}

void gateway_server_ended(struct gateway *gateway, size_t index, const char *why) {
    struct upstream *server = &gateway->peers.servers[index];
    bool was_stopped = server->state == UPSTREAM_STOPPING;
    begin_event(gateway);
    server->state = UPSTREAM_DOWN;
    if (!was_stopped)
        note_failure(gateway, server, why);
    end_event(gateway);
}

void gateway_try_again(struct gateway *gateway) {
    for (size_t i = 0; i < gateway->peers.server_count; i++)
        supervisor_try_again(&gateway->peers.servers[i].supervisor);
}

void gateway_input_ended(struct gateway *gateway) {
    gateway->peers.client.has_ended_input = true;
    gateway_tick(gateway);
}

bool gateway_owes_answers(const struct gateway *gateway) {
    return mcp_pending_awaits_answers(&gateway->peers.client.requests);
}

void gateway_close(struct gateway *gateway, const char *why) {
    struct peers *peers = &gateway->peers;
    gateway->is_closed = true;
    peers->client.has_ended_input = true;
    router_fail_waiting(&gateway->router, &gateway->router.for_all, why);
    for (size_t i = 0; i < peers->server_count; i++) {
        if (is_running(&peers->servers[i]))
            stop_server(gateway, &peers->servers[i], why);
        else
            fail_work(gateway, &peers->servers[i], why);
    }
}

void gateway_free(struct gateway *gateway) {
    subscriptions_free(&gateway->subscriptions);
    for (size_t i = 0; i < gateway->peers.server_count; i++)
        upstream_free(&gateway->peers.servers[i]);
    downstream_free(&gateway->peers.client);
    free(gateway->peers.servers);
    free(gateway);
}
