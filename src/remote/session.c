#include "remote/session.h"

#include "base/text.h"
#include "http/head.h"

#define ID_MAX_BYTES (4 * KIB)
#define REVISION_MAX_BYTES 64
#define SETTINGS_MAX 1024
#define SETTING_MAX_BYTES (16 * KIB)

void session_begin(struct session *session) {
    session->state = SESSION_OPENING;
    session->number++;
    session->id.secret = true;
    buf_clear(&session->id);
    buf_clear(&session->revision);
}

bool session_take_id(struct session *session, struct span id) {
    if (id.len > ID_MAX_BYTES || !text_is_visible_ascii(id, ""))
        return false;
    buf_clear(&session->id);
    buf_add_span(&session->id, id);
    return true;
}

static void forget_settings(struct session *session) {
    for (size_t i = 0; i < session->setting_count; i++)
        free(session->settings[i]);
    session->setting_count = 0;
}

/* A log level has no URI, so it takes the place of the one before. */
static void forget_setting(struct session *session, struct span uri) {
    for (size_t i = 0; i < session->setting_count; i++) {
        if (!span_equals(json_get(session->settings[i]->params, "uri"), uri))
            continue;
        free(session->settings[i]);
        session->settings[i] = session->settings[--session->setting_count];
        return;
    }
}

void session_note(struct session *session, const struct mcp_message *request) {
    bool sets = request->method == MCP_SUBSCRIBE || request->method == MCP_SET_LOG_LEVEL;
    if (request->method == MCP_INITIALIZE) {
        free(session->opening);
        session->opening = mcp_message_copy(request);
        forget_settings(session);
    }
    if (sets || request->method == MCP_UNSUBSCRIBE)
        forget_setting(session, json_get(request->params, "uri"));
    if (sets && session->setting_count < SETTINGS_MAX && request->line.len <= SETTING_MAX_BYTES) {
        session->settings =
            array_grow(session->settings, session->setting_count, sizeof(struct mcp_message *));
        session->settings[session->setting_count++] = mcp_message_copy(request);
    }
}

void session_take_greeting(struct session *session, struct span result) {
    struct span capabilities = json_get(result, "capabilities");
    buf_clear(&session->revision);
    json_string(json_get(result, "protocolVersion"), &session->revision);
    if (session->revision.len > REVISION_MAX_BYTES || !http_is_token(buf_view(&session->revision)))
        buf_clear(&session->revision);
    for (enum mcp_list list = 0; list < MCP_LIST_COUNT; list++)
        session->announces[list] = json_is_true(
            json_get(json_get(capabilities, mcp_lists[list].capability), "listChanged"));
}

bool session_has_subscriptions(const struct session *session) {
    for (size_t i = 0; i < session->setting_count; i++)
        if (session->settings[i]->method == MCP_SUBSCRIBE)
            return true;
    return false;
}

void session_put_headers(const struct session *session, struct buf *headers) {
    if (session->id.len > 0)
        buf_printf(headers, "Mcp-Session-Id: %s\n", buf_str(&session->id));
    if (session->revision.len > 0)
        buf_printf(headers, "MCP-Protocol-Version: %s\n", buf_str(&session->revision));
}

void session_free(struct session *session) {
    forget_settings(session);
    free(session->settings);
    free(session->opening);
    buf_free(&session->id);
    buf_free(&session->revision);
    *session = (struct session){0};
}
