#include "mcp/own_error.h"

#include <ctype.h>

#include "base/text.h"
#include "base/utf8.h"
#include "mcp/era.h"

#define BATCH_REFUSALS_MAX 1024

/* Leaves the error's `data` open. */
static struct buf *begin_own_error(struct mcp_draft *draft, struct span id, enum mcp_code code,
                                   const char *text) {
    struct buf *out = mcp_begin_error(draft, id);
    buf_printf(out, "\"code\":%d,\"message\":\"" MCP_OWN_PREFIX, (int)code);
    json_put_escaped(out, span_of(text));
    buf_add_str(out, "\",\"data\":{\"" MCP_OWN_MARK "\":true,");
    return out;
}

const struct mcp_message *mcp_write_own_error(struct mcp_draft *draft, struct span id,
                                              enum mcp_code code, const char *text) {
    json_build_close(begin_own_error(draft, id, code, text), '}');
    return mcp_end(draft);
}

void mcp_send_own_error(const struct mcp_sink *sink, struct span id, enum mcp_code code,
                        const char *text) {
    AUTO_DRAFT struct mcp_draft draft = {0};
    mcp_send(sink, mcp_write_own_error(&draft, id, code, text));
}

const struct mcp_message *mcp_write_unsupported_revision(struct mcp_draft *draft,
                                                         const struct mcp_message *request) {
    struct buf *data =
        begin_own_error(draft, request->id, MCP_UNSUPPORTED_VERSION, MCP_UNSUPPORTED_TEXT);
    mcp_put_unsupported(data, request);
    json_build_close(data, '}');
    return mcp_end(draft);
}

/* Appends an error and a comma for each request in the line, if that is a batch. */
static void put_batch_errors(struct buf *out, struct span line, const char *text) {
    AUTO_DRAFT struct mcp_draft error = {0};
    struct span batch;
    struct span item;
    size_t count = 0;
    if (json_parse(line, &batch, NULL) < 0)
        return;
    struct json_cursor at = json_items(batch);
    while (count < BATCH_REFUSALS_MAX && json_next_item(&at, &item)) {
        struct mcp_message request;
        if (mcp_parse(item, &request, NULL) != 0 || request.kind != MCP_REQUEST)
            continue;
        buf_add_span(out, mcp_write_own_error(&error, request.id, MCP_INVALID_REQUEST, text)->line);
        buf_add_char(out, ',');
        count++;
    }
}

/* `errors` is from put_batch_errors, and is not empty. */
static const struct mcp_message *write_batch(struct mcp_draft *draft, struct span errors) {
    struct span first;
    buf_clear(&draft->text);
    buf_printf(&draft->text, "[%.*s]", SPAN_ARG(span_head(errors, errors.len - 1)));
    struct span line = buf_view(&draft->text);
    struct json_cursor items = json_items(line);
    draft->message = (struct mcp_message){.kind = MCP_RESPONSE, .line = line};
    if (json_next_item(&items, &first))
        draft->message.error = json_get(first, "error");
    return &draft->message;
}

const struct mcp_message *
mcp_write_refusal(struct mcp_draft *draft, const struct mcp_message *unreadable, const char *text) {
    AUTO_BUF struct buf errors = {0};
    struct span id;
    if (!mcp_awaits_answer(unreadable, &id) && !unreadable->fault.is_too_long)
        put_batch_errors(&errors, unreadable->line, text);
    if (errors.len > 0)
        return write_batch(draft, buf_view(&errors));
    return mcp_write_own_error(draft, id, unreadable->fault.code, text);
}

bool mcp_error_is_own(struct span error) {
    return json_is_true(json_get(json_get(error, "data"), MCP_OWN_MARK));
}

void mcp_error_text(struct span error, struct buf *out) {
    AUTO_BUF struct buf text = {0};
    json_string(json_get(error, "message"), &text);
    bool has_prefix = mcp_error_is_own(error) && span_starts(buf_view(&text), MCP_OWN_PREFIX);
    buf_add_span(out, span_skip(buf_view(&text), has_prefix ? strlen(MCP_OWN_PREFIX) : 0));
}

bool mcp_begins_like_ours(struct span string) {
    struct span wanted = text_trim(span_of(MCP_OWN_PREFIX));
    for (struct span rest = json_string_inside(string); rest.len > 0 && wanted.len > 0;) {
        char bytes[UTF8_MAX_BYTES];
        json_unescape_next(&rest, bytes);
        if (tolower((unsigned char)bytes[0]) == wanted.ptr[0])
            wanted = span_skip(wanted, 1);
        else if ((unsigned char)bytes[0] > ' ')
            return false;
    }
    return wanted.len == 0;
}

static void label(struct splice *splice, struct span string) {
    buf_add_str(splice_cut(splice, (struct span){string.ptr + 1, 0}), MCP_SERVER_LABEL);
}

static void label_text(struct splice *splice, struct span value) {
    if (json_type(value) == JSON_STRING && mcp_begins_like_ours(value))
        label(splice, value);
}

static void label_marks(struct splice *splice, struct span data) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(data); json_next_member(&at, &key, &value);)
        if (mcp_key_resembles(key, MCP_OWN_MARK))
            label(splice, key);
}

static void label_content_block(struct splice *splice, struct span block) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(block); json_next_member(&at, &key, &value);)
        if (mcp_key_resembles(key, "text"))
            label_text(splice, value);
}

static void label_content(struct splice *splice, struct span content) {
    struct span block;
    for (struct json_cursor at = json_items(content); json_next_item(&at, &block);)
        label_content_block(splice, block);
}

/* A client may take either value of a repeated key, so every member is looked at. */
void mcp_label_imitations(struct splice *splice, const struct mcp_message *response) {
    struct span key;
    struct span value;
    struct json_cursor at = json_members(response->error);
    while (json_next_member(&at, &key, &value)) {
        if (mcp_key_resembles(key, "message"))
            label_text(splice, value);
        else if (mcp_key_resembles(key, "data"))
            label_marks(splice, value);
    }
    for (at = json_members(response->result); json_next_member(&at, &key, &value);)
        if (mcp_key_resembles(key, "content"))
            label_content(splice, value);
}
