#include "gateway/downstream.h"

#include "base/json_build.h"
#include "gateway/options.h"
#include "mcp/era.h"
#include "mcp/own_error.h"

#define IDENTITY_MAX_BYTES (64 * KIB) /* each part goes into every request to a modern server */

int client_request_read(struct client_request *request, const struct mcp_message *message,
                        struct error *err) {
    static const char *const names[] = {"name", "uri", "ref", "_meta"};
    struct span values[COUNT_OF(names)];
    int result = mcp_pick(message->params, names, values, COUNT_OF(names), err);
    *request = (struct client_request){.message = message,
                                       .is_modern = mcp_is_modern(message),
                                       .name = values[0],
                                       .uri = values[1],
                                       .ref = values[2],
                                       .meta = values[3]};
    if (message->method == MCP_COMPLETE) {
        request->name = json_get(request->ref, "name");
        request->uri = json_get(request->ref, "uri");
        request->refers_to_prompt = json_string_is(json_get(request->ref, "type"), "ref/prompt");
    }
    mcp_list_of(message->method, &request->list);
    return result;
}

void downstream_put_capabilities(struct buf *out, struct span capabilities) {
    struct span extensions = json_get(capabilities, "extensions");
    buf_add_char(out, '{');
    json_build_copy_except(out, capabilities, KEYS("tasks", "extensions"));
    if (extensions.ptr != NULL) {
        buf_add_str(out, "\"extensions\":{");
        json_build_copy_except(out, extensions, KEYS(MCP_META "tasks"));
        json_build_close(out, '}');
    }
    json_build_finish(out);
}

static void set_identity(struct downstream *client, struct span revision, struct span capabilities,
                         struct span info) {
    if (capabilities.len > IDENTITY_MAX_BYTES)
        capabilities = SPAN_NONE;
    if (json_type(info) != JSON_OBJECT || info.len > IDENTITY_MAX_BYTES)
        info = span_of(MCP_OWN_INFO);
    buf_clear(&client->capabilities);
    downstream_put_capabilities(&client->capabilities, capabilities);
    buf_clear(&client->info);
    buf_add_span(&client->info, info);
    client->identity = (struct mcp_identity){.legacy_revision = mcp_legacy_revision(revision),
                                             .capabilities = buf_view(&client->capabilities),
                                             .info = buf_view(&client->info)};
}

/* A ping tells nothing. Any other request but `initialize` ends the client's opening. */
static void learn_from(struct downstream *client, const struct client_request *request,
                       int64_t now) {
    struct span params = request->message->params;
    if (request->message->method == MCP_INITIALIZE) {
        set_identity(client, json_get(params, "protocolVersion"), json_get(params, "capabilities"),
                     json_get(params, "clientInfo"));
    } else if (request->message->method == MCP_PING || client->is_initialized) {
        return;
    } else {
        if (!client->is_known)
            set_identity(client, SPAN_NONE, json_get(request->meta, MCP_META "clientCapabilities"),
                         json_get(request->meta, MCP_META "clientInfo"));
        client->is_initialized = true;
    }
    if (!client->is_known)
        client->known_since = now;
    client->is_known = true;
    client->is_legacy |= !request->is_modern;
}

int downstream_open(struct downstream *client, const struct client_request *request, int64_t now,
                    struct error *err) {
    const struct mcp_message *message = request->message;
    if (mcp_pending_add(&client->requests, message->id, message->method, 0, err) == NULL)
        return -1;
    learn_from(client, request, now);
    return 0;
}

void downstream_respond(struct downstream *client, const struct mcp_message *response) {
    mcp_send(&client->sink, response);
    free(mcp_pending_take(&client->requests, response->id));
}

void downstream_answer(struct downstream *client, const struct client_request *request,
                       struct span members) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    struct buf *result = mcp_begin_result(&draft, request->message->id);
    buf_add_span(result, members);
    if (request->is_modern && mcp_method_is(request->message->method, MCP_CACHEABLE))
        buf_add_str(result, MCP_DO_NOT_CACHE);
    if (request->is_modern)
        mcp_put_complete(result, MCP_OWN_INFO);
    downstream_respond(client, mcp_end(&draft));
}

void downstream_fail(struct downstream *client, struct span id, enum mcp_code code,
                     const char *why) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    downstream_respond(client, mcp_write_own_error(&draft, id, code, why));
}

bool downstream_is_behind(const struct downstream *client) {
    return client->sink.backlog(client->sink.self) >= GATEWAY_BACKLOG_HIGH_BYTES;
}

void downstream_free(struct downstream *client) {
    mcp_pending_free(&client->requests);
    buf_free(&client->capabilities);
    buf_free(&client->info);
}
