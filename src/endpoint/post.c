#include "endpoint/post.h"

#include "base/text.h"
#include "mcp/era.h"
#include "mcp/own_error.h"

void post_free(struct post *post) {
    mcp_draft_free(&post->refusal);
}

static bool refuse(struct post *post, int status, enum mcp_code code, const char *text) {
    struct span id = post->message.kind == MCP_REQUEST ? post->message.id : SPAN_NONE;
    post->status = status;
    mcp_write_own_error(&post->refusal, id, code, text);
    return false;
}

static bool read_message(struct post *post, struct buf *body) {
    struct span text = text_trim(text_without_bom(buf_view(body)));
    struct error why;
    bool has_lines = span_find(text, '\n') != NULL || span_find(text, '\r') != NULL;
    struct span value;
    if (has_lines && json_parse(text, &value, &why) < 0) {
        error_format_context(&why, "the body was refused");
        return refuse(post, 400, MCP_PARSE_ERROR, why.text);
    }
    if (has_lines)
        text_join_lines(body);
    int code = mcp_parse(text, &post->message, &why);
    if (code == 0)
        return true;
    if (code == MCP_INVALID_REQUEST && span_starts(text, "["))
        error_format(&why, "batches are not supported; post one message at a time");
    error_format_context(&why, "the body was refused");
    return refuse(post, 400, (enum mcp_code)code, why.text);
}

/* `expected` is from mirror_put_value. A client may also encode a value that needs no encoding.
 * Nothing is decoded, so only the one proper spelling of base64 passes. */
static bool header_says(const struct http_head *head, const char *name, struct span expected) {
    AUTO_BUF struct buf encoded = {0};
    if (http_header_count(head, name) != 1)
        return false;
    if (span_equals(http_header(head, name), expected))
        return true;
    mirror_put_encoded(&encoded, expected);
    return !mirror_looks_encoded(expected) &&
           span_equals(http_header(head, name), buf_view(&encoded));
}

int post_check_mirrored(const struct mirror *mirror, const struct http_head *head,
                        const struct mcp_message *request, struct error *err) {
    AUTO_BUF struct buf expected = {0};
    mirror_put_headers(mirror, request, &expected);
    struct span lines = buf_view(&expected);
    for (struct span line; text_split(&lines, '\n', &line);) {
        struct http_header header = {0};
        bool is_sound = http_header_parse(line, &header);
        AUTO_FREE char *name = text_copy(header.name);
        if (!is_sound || !header_says(head, name, header.value))
            return error_set(err, "the %s header has to be there once, and say what the body does",
                             name);
    }
    return buf_check(&expected, err);
}

static bool header_repeats_revision(const struct http_head *head, struct span revision) {
    AUTO_BUF struct buf text = {0};
    struct span header = http_header(head, REVISION_HEADER);
    return header.ptr != NULL && json_string(revision, &text) &&
           span_equals(header, buf_view(&text));
}

/* A proxy in front may have decided by these headers, so the body has to say the same, and in only
 * one way. */
static bool check_routing_headers(struct post *post, const struct http_head *head) {
    static const char *const naming_members[] = {"name", "uri", "taskId"};
    struct span values[COUNT_OF(naming_members)];
    struct error why;
    if (mcp_pick(post->message.params, naming_members, values, COUNT_OF(values), &why) < 0)
        return refuse(post, 400, MCP_INVALID_PARAMS, why.text);
    if (post_check_mirrored(&(struct mirror){0}, head, &post->message, &why) < 0)
        return refuse(post, 400, MCP_HEADER_MISMATCH, why.text);
    return true;
}

int post_progress_token(const struct mcp_message *request, struct span *token, struct error *err) {
    struct span meta;
    *token = SPAN_NONE;
    if (json_type(request->params) != JSON_OBJECT)
        return 0;
    if (mcp_pick(request->params, KEYS("_meta"), &meta, 1, err) < 0)
        return -1;
    return json_type(meta) == JSON_OBJECT ? mcp_pick(meta, KEYS("progressToken"), token, 1, err)
                                          : 0;
}

static bool check_modern_request(struct post *post, const struct http_head *head) {
    const struct mcp_message *request = &post->message;
    struct span revision = mcp_named_revision(request);
    struct span meta = json_get(request->params, "_meta");
    if (revision.ptr == NULL)
        return refuse(post, 400, MCP_INVALID_PARAMS,
                      "the params' _meta lacks " MCP_META "protocolVersion");
    if (!header_repeats_revision(head, revision))
        return refuse(post, 400, MCP_HEADER_MISMATCH,
                      "the " REVISION_HEADER " header has to repeat the version in _meta");
    if (!json_string_is(revision, MCP_MODERN_REVISION)) {
        post->status = 400;
        mcp_write_unsupported_revision(&post->refusal, request);
        return false;
    }
    if (json_type(json_get(meta, MCP_META "clientCapabilities")) != JSON_OBJECT)
        return refuse(post, 400, MCP_INVALID_PARAMS,
                      "the params' _meta lacks " MCP_META "clientCapabilities");
    if (!check_routing_headers(post, head))
        return false;
    if (!mcp_method_is_in_era(request->method, true))
        return refuse(post, 404, MCP_METHOD_NOT_FOUND,
                      "revision " MCP_MODERN_REVISION " has no such method");
    return true;
}

/* An `initialize` opens a session unless its body, too, is in the modern style. */
static bool is_modern(const struct mcp_message *message, const struct http_head *head) {
    bool header_is_modern = span_is(http_header(head, REVISION_HEADER), MCP_MODERN_REVISION);
    bool names_revision = mcp_named_revision(message).ptr != NULL;
    if (message->method == MCP_INITIALIZE)
        return header_is_modern && names_revision;
    return header_is_modern || (message->kind == MCP_REQUEST && names_revision);
}

bool post_read(struct post *post, const struct http_head *head, struct buf *body) {
    if (!read_message(post, body))
        return false;
    post->is_modern = is_modern(&post->message, head);
    if (!post->is_modern || post->message.kind == MCP_NOTIFICATION)
        return true;
    if (post->message.kind == MCP_RESPONSE)
        return refuse(post, 400, MCP_INVALID_REQUEST,
                      "a client sends no responses in revision " MCP_MODERN_REVISION);
    return check_modern_request(post, head);
}
