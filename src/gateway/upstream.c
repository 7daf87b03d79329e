#include "gateway/upstream.h"

#include "base/json_build.h"
#include "base/utf8.h"
#include "gateway/names.h"
#include "gateway/send.h"
#include "mcp/own_error.h"

#define INSTRUCTIONS_MAX_BYTES (32 * KIB)

struct upstream *upstream_find(const struct peers *peers, struct span name) {
    for (size_t i = 0; i < peers->server_count; i++)
        if (span_is(name, peers->servers[i].name))
            return &peers->servers[i];
    return NULL;
}

struct upstream *upstream_find_by_prefix(const struct peers *peers, const char *name) {
    struct span server;
    struct span rest;
    return names_split(span_of(name), &server, &rest) ? upstream_find(peers, server) : NULL;
}

bool upstream_is_starting(const struct upstream *server) {
    return server->supervisor.failures == 0 && server->state < UPSTREAM_READY;
}

size_t upstream_backlog(const struct upstream *server) {
    return server->sink.backlog(server->sink.self);
}

void upstream_notice(const struct upstream *server, const char *format, ...) {
    const struct gateway_options *options = &server->peers->options;
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_printf(&text, "%s: ", server->name);
    buf_vprintf(&text, format, args);
    va_end(args);
    options->hooks->notice(options->context, buf_str(&text));
}

/* Adding cannot fail: ids are never used twice, and the router bounds the number of calls. */
struct mcp_open_request *upstream_send(struct upstream *server, const struct mcp_message *request) {
    supervisor_note_request(&server->supervisor, server->peers->now);
    mcp_send(&server->sink, request);
    return mcp_pending_add(&server->ours, request->id, request->method, 0, NULL);
}

struct mcp_id upstream_ask(struct upstream *server, enum mcp_method method, struct span members) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *params = mcp_begin_request(&draft, ++server->peers->last_id, method);
    buf_add_span(params, members);
    if (server->is_modern)
        mcp_put_modern_meta(params, &server->peers->client.identity);
    return mcp_id_keep(upstream_send(server, mcp_end(&draft))->id);
}

struct mcp_id upstream_tell(struct upstream *server, enum mcp_method method, struct span members) {
    struct mcp_id id = upstream_ask(server, method, members);
    free(mcp_pending_take(&server->ours, mcp_id_view(&id)));
    return id;
}

void upstream_open(struct upstream *server) {
    AUTO_BUF struct buf offer = {0};
    mcp_put_offer(&offer, &server->peers->client.identity);
    server->state = UPSTREAM_OPENING;
    server->is_modern = false;
    upstream_ask(server, MCP_INITIALIZE, buf_view(&offer));
}

static void read_features(struct upstream *server, struct span result) {
    struct span capabilities = json_get(result, "capabilities");
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        server->has_list[list] = json_get(capabilities, mcp_lists[list].capability).ptr != NULL;
    server->has_logging = json_get(capabilities, "logging").ptr != NULL;
    server->has_completions = json_get(capabilities, "completions").ptr != NULL;
    server->has_subscriptions =
        json_is_true(json_get(json_get(capabilities, "resources"), "subscribe"));
    AUTO_BUF struct buf text = {0};
    json_string(json_get(result, "instructions"), &text);
    buf_clear(&server->instructions);
    buf_add_span(&server->instructions, utf8_head(buf_view(&text), INSTRUCTIONS_MAX_BYTES));
}

int upstream_take_opening(struct upstream *server, const struct mcp_message *response,
                          struct error *err) {
    enum mcp_opening_step step = mcp_opening_step(response, server->is_modern);
    if (step == MCP_OPENED) {
        read_features(server, response->result);
        server->state = UPSTREAM_OPENED;
        return 0;
    }
    if (step == MCP_TRY_MODERN) {
        server->is_modern = true;
        upstream_ask(server, MCP_DISCOVER, SPAN_NONE);
        return 0;
    }
    AUTO_BUF struct buf text = {0};
    mcp_error_text(response->error, &text);
    const char *lead =
        mcp_error_is_own(response->error) ? "" : "it refused both eras' handshakes: ";
    return error_set(err, "%s%.500s", lead, buf_str(&text));
}

void upstream_make_ready(struct upstream *server) {
    server->state = UPSTREAM_READY;
    supervisor_note_ready(&server->supervisor, server->peers->now);
    if (!server->is_modern)
        send_notification(&server->sink, MCP_INITIALIZED);
    upstream_set_log_level(server);
}

void upstream_set_log_level(struct upstream *server) {
    int rank = server->peers->client.log_rank;
    if (server->state != UPSTREAM_READY || server->is_modern || !server->has_logging || rank == 0)
        return;
    AUTO_BUF struct buf members = {0};
    json_build_put_string(&members, "level", span_of(mcp_log_level(rank)));
    upstream_tell(server, MCP_SET_LOG_LEVEL, buf_view(&members));
}

int upstream_check_silence(struct upstream *server, struct error *err) {
    const struct peers *peers = server->peers;
    if (server->theirs.count > 0 || downstream_is_behind(&peers->client))
        supervisor_excuse_silence(&server->supervisor, peers->now);
    enum supervisor_advice advice =
        supervisor_advise(&server->supervisor, peers->now, peers->options.waits.hang_ms, err);
    if (advice == SUPERVISOR_PING)
        upstream_tell(server, server->is_modern ? MCP_DISCOVER : MCP_PING, SPAN_NONE);
    return advice == SUPERVISOR_RESTART ? -1 : 0;
}

void upstream_free(struct upstream *server) {
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        listing_free(&server->lists[list]);
    mcp_pending_free(&server->ours);
    mcp_pending_free(&server->theirs);
    buf_free(&server->instructions);
}
