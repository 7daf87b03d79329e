#include "remote/sse.h"

#include "base/text.h"

#define FIELD_MAX_BYTES (4 * KIB) /* of an event's type or ID */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LINE_OVERHEAD_BYTES (sizeof BYTE_ORDER_MARK "data: ")

static void replace(struct buf *field, struct span value) {
    buf_clear(field);
    buf_add_span(field, value);
}

/* False if the value is too long. */
static bool take_field(struct sse *sse, struct span name, struct span value) {
    uint64_t retry_ms;
    if (span_is(name, "data")) {
        buf_add_span(&sse->data, value);
        buf_add_char(&sse->data, '\n');
        return sse->data.len <= sse->max_bytes + 1;
    }
    if (span_is(name, "event")) {
        replace(&sse->type, span_head(value, FIELD_MAX_BYTES));
    } else if (span_is(name, "id") && span_find(value, '\0') == NULL) {
        /* An ID that is too long to send back is as good as none. */
        replace(&sse->next_id, value.len <= FIELD_MAX_BYTES ? value : span_of(""));
        sse->has_next_id = true;
    } else if (span_is(name, "retry") && text_to_uint(value, INT32_MAX, &retry_ms)) {
        sse->retry_ms = (int64_t)retry_ms;
    }
    return true;
}

/* An ID counts only once its event is whole, or resuming would skip that event. */
static enum sse_result end_event(struct sse *sse) {
    if (sse->has_next_id)
        replace(&sse->last_id, buf_view(&sse->next_id));
    sse->has_next_id = false;
    if (sse->data.len <= 1) {
        buf_clear(&sse->data);
        buf_clear(&sse->type);
        return SSE_NEEDS_MORE;
    }
    buf_truncate(&sse->data, sse->data.len - 1);
    sse->has_event = true;
    return SSE_EVENT;
}

static enum sse_result take_line(struct sse *sse, struct span line) {
    if (!sse->has_read_a_line)
        line = text_without_bom(line);
    sse->has_read_a_line = true;
    if (line.len == 0)
        return end_event(sse);
    const char *colon = span_find(line, ':');
    struct span name = colon != NULL ? span_between(line.ptr, colon) : line;
    struct span value = span_skip(line, name.len + 1);
    value = span_skip(value, span_starts(value, " "));
    return take_field(sse, name, value) ? SSE_NEEDS_MORE : SSE_TOO_LONG;
}

static size_t line_length(struct span text) {
    size_t len = 0;
    while (len < text.len && text.ptr[len] != '\n' && text.ptr[len] != '\r')
        len++;
    return len;
}

enum sse_result sse_next(struct sse *sse, struct span *input) {
    if (sse->has_event) {
        buf_clear(&sse->data);
        buf_clear(&sse->type);
        sse->has_event = false;
    }
    enum sse_result result = SSE_NEEDS_MORE;
    while (result == SSE_NEEDS_MORE && input->len > 0) {
        *input = span_skip(*input, sse->follows_cr && input->ptr[0] == '\n');
        sse->follows_cr = false;
        struct span piece = span_head(*input, line_length(*input));
        if (sse->line.len + piece.len > sse->max_bytes + LINE_OVERHEAD_BYTES)
            return SSE_TOO_LONG;
        buf_add_span(&sse->line, piece);
        *input = span_skip(*input, piece.len);
        if (input->len == 0)
            break;
        sse->follows_cr = input->ptr[0] == '\r';
        *input = span_skip(*input, 1);
        result = take_line(sse, buf_view(&sse->line));
        buf_clear(&sse->line);
    }
    return result;
}

bool sse_is_type(const struct sse *sse, const char *type) {
    return span_is(sse->type.len > 0 ? buf_view(&sse->type) : span_of("message"), type);
}

void sse_restart(struct sse *sse) {
    buf_free(&sse->type);
    buf_free(&sse->data);
    buf_free(&sse->line);
    buf_free(&sse->next_id);
    *sse = (struct sse){
        .max_bytes = sse->max_bytes, .last_id = sse->last_id, .retry_ms = sse->retry_ms};
}

void sse_free(struct sse *sse) {
    sse_restart(sse);
    buf_free(&sse->last_id);
    sse->retry_ms = 0;
}
