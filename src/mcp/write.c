#include "mcp/write.h"

#include <stdio.h>

#define ENVELOPE "{\"jsonrpc\":\"2.0\""
#define ID_KEY ",\"id\":"
#define PARAMS_KEY ",\"params\":"

void mcp_draft_free(struct mcp_draft *draft) {
    buf_free(&draft->text);
}

static void begin_envelope(struct mcp_draft *draft, enum mcp_kind kind, struct span id) {
    draft->message = (struct mcp_message){.kind = kind};
    draft->id_len = id.len;
    buf_clear(&draft->text);
    buf_add_str(&draft->text, ENVELOPE);
    if (id.len == 0)
        return;
    buf_add_str(&draft->text, ID_KEY);
    buf_add_span(&draft->text, id);
}

/* `body` is the member of the draft's message that is to hold the value which follows the key. */
static void begin_body(struct mcp_draft *draft, const char *key, struct span *body) {
    buf_add_str(&draft->text, key);
    draft->body_at = draft->text.len;
    draft->body = body;
}

static const struct mcp_message *end_envelope(struct mcp_draft *draft) {
    size_t body_len = draft->text.len - draft->body_at;
    buf_add_char(&draft->text, '}');
    struct span line = buf_view(&draft->text);
    if (draft->text.failed) {
        draft->message = (struct mcp_message){
            .line = span_of(""), .fault = {.code = MCP_INTERNAL_ERROR, .why = "it is too large"}};
        return &draft->message;
    }
    draft->message.line = line;
    if (draft->id_len > 0)
        draft->message.id = span_head(span_skip(line, strlen(ENVELOPE ID_KEY)), draft->id_len);
    if (draft->body != NULL)
        *draft->body = span_head(span_skip(line, draft->body_at), body_len);
    return &draft->message;
}

static struct buf *open_object(struct mcp_draft *draft) {
    buf_add_char(&draft->text, '{');
    return &draft->text;
}

static struct buf *begin_call(struct mcp_draft *draft, enum mcp_kind kind, struct span id,
                              enum mcp_method method) {
    struct mcp_message *message = &draft->message;
    begin_envelope(draft, kind, id);
    message->method = method;
    snprintf(message->method_name, sizeof message->method_name, "%s", mcp_method_name(method));
    buf_printf(&draft->text, ",\"method\":\"%s\"", message->method_name);
    begin_body(draft, PARAMS_KEY, &message->params);
    return open_object(draft);
}

static void begin_result_value(struct mcp_draft *draft, struct span id) {
    begin_envelope(draft, MCP_RESPONSE, id);
    begin_body(draft, ",\"result\":", &draft->message.result);
}

static void begin_error_value(struct mcp_draft *draft, struct span id) {
    begin_envelope(draft, MCP_RESPONSE, id);
    begin_body(draft, ",\"error\":", &draft->message.error);
}

struct buf *mcp_begin_request(struct mcp_draft *draft, int64_t id, enum mcp_method method) {
    struct mcp_id written = mcp_id_of(id);
    return begin_call(draft, MCP_REQUEST, mcp_id_view(&written), method);
}

struct buf *mcp_begin_notification(struct mcp_draft *draft, enum mcp_method method) {
    return begin_call(draft, MCP_NOTIFICATION, SPAN_NONE, method);
}

struct buf *mcp_begin_result(struct mcp_draft *draft, struct span id) {
    begin_result_value(draft, id);
    return open_object(draft);
}

struct buf *mcp_begin_error(struct mcp_draft *draft, struct span id) {
    begin_error_value(draft, id);
    return open_object(draft);
}

const struct mcp_message *mcp_end(struct mcp_draft *draft) {
    bool has_members = draft->text.len > draft->body_at + 1;
    if (has_members || draft->message.kind == MCP_RESPONSE) {
        json_build_finish(&draft->text);
    } else {
        buf_truncate(&draft->text, draft->body_at - strlen(PARAMS_KEY));
        draft->body = NULL;
    }
    return end_envelope(draft);
}

const struct mcp_message *mcp_write_result(struct mcp_draft *draft, struct span id,
                                           struct span result) {
    begin_result_value(draft, id);
    buf_add_span(&draft->text, result);
    return end_envelope(draft);
}

const struct mcp_message *mcp_write_error(struct mcp_draft *draft, struct span id,
                                          struct span error) {
    begin_error_value(draft, id);
    buf_add_span(&draft->text, error);
    return end_envelope(draft);
}

int mcp_apply_edit(struct mcp_draft *draft, struct splice *splice, struct error *err) {
    struct mcp_message edited;
    struct span text;
    if (!splice->changed)
        return 0;
    if (splice_finish(splice, &text, err) < 0)
        return -1;
    if (mcp_parse(text, &edited, err) != 0)
        return -1;
    buf_free(&draft->text);
    draft->message = edited;
    draft->text = splice->out;
    splice->out = (struct buf){0};
    return 0;
}
