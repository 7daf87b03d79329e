#include "broker/reply.h"

#include "base/text.h"
#include "broker/request.h"

static bool names_wide_charset(struct span type) {
    for (; type.len >= strlen("utf-16"); type = span_skip(type, 1))
        if (text_is_in_any_case(span_head(type, 6), "utf-16") ||
            text_is_in_any_case(span_head(type, 6), "utf-32"))
            return true;
    return false;
}

const char *reply_defeats_masking(const struct http_head *head) {
    if (head->framing == HTTP_NO_BODY)
        return NULL;
    if (head->status == 206)
        return "it is only a part";
    for (const struct http_header *at = head->headers; at < head->headers + head->header_count;
         at++) {
        bool is_plain = at->value.len == 0 || text_is_in_any_case(at->value, "identity");
        if (text_is_in_any_case(at->name, "Content-Encoding") && !is_plain)
            return "it is compressed";
        if (text_is_in_any_case(at->name, "Content-Type") && names_wide_charset(at->value))
            return "it is in UTF-16 or UTF-32";
    }
    return NULL;
}

void reply_put_head(const struct masks *masks, const struct http_head *head, bool is_chunked,
                    bool closes, struct buf *out) {
    buf_printf(out, "HTTP/1.1 %d ", head->status);
    mask_text(masks, head->reason, out);
    buf_add_str(out, "\r\n");
    for (const struct http_header *at = head->headers; at < head->headers + head->header_count;
         at++) {
        if (header_is_of_connection(at->name) || text_is_in_any_case(at->name, "Alt-Svc"))
            continue;
        mask_text(masks, at->name, out);
        buf_add_str(out, ": ");
        mask_text(masks, at->value, out);
        buf_add_str(out, "\r\n");
    }
    if (is_chunked)
        buf_add_str(out, "Transfer-Encoding: chunked\r\n");
    if (head->status == 101)
        buf_add_str(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (closes)
        buf_add_str(out, "Connection: close\r\n");
    buf_add_str(out, "\r\n");
}

void reply_put_own(int status, const char *why, bool has_body, struct buf *out) {
    static const char start[] = "mcp-box: ";
    buf_printf(out,
               "HTTP/1.1 %d %s by mcp-box\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
               "Connection: close\r\n\r\n",
               status, status == 502 ? "Not delivered" : "Refused",
               strlen(start) + strlen(why) + 1);
    if (has_body)
        buf_printf(out, "%s%s\n", start, why);
}

void body_put_piece(struct span piece, bool is_chunked, struct buf *out) {
    if (piece.len > 0 && is_chunked)
        buf_printf(out, "%zx\r\n", piece.len);
    buf_add_span(out, piece);
    if (piece.len > 0 && is_chunked)
        buf_add_str(out, "\r\n");
}
