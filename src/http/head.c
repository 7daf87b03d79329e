#include "http/head.h"

#include "base/text.h"

#define LENGTH_MAX ((uint64_t)INT64_MAX)

static int refuse(struct http_fault *fault, int status, const char *why) {
    *fault = (struct http_fault){status, why};
    return -1;
}

static bool is_token_byte(char byte) {
    bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
    bool is_digit = byte >= '0' && byte <= '9';
    return is_letter || is_digit || text_is_one_of(byte, "!#$%&'*+-.^_`|~");
}

bool http_is_token(struct span text) {
    for (size_t i = 0; i < text.len; i++)
        if (!is_token_byte(text.ptr[i]))
            return false;
    return text.len > 0;
}

bool http_is_value(struct span text) {
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f)
            return false;
    }
    return true;
}

static bool is_target(struct span text) {
    return text.len > 0 && text_is_visible_ascii(text, "#");
}

struct span http_header(const struct http_head *head, const char *name) {
    for (size_t i = 0; i < head->header_count; i++)
        if (text_is_in_any_case(head->headers[i].name, name))
            return head->headers[i].value;
    return SPAN_NONE;
}

size_t http_header_count(const struct http_head *head, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < head->header_count; i++)
        count += text_is_in_any_case(head->headers[i].name, name) ? 1 : 0;
    return count;
}

static bool list_has(struct span list, const char *wanted) {
    for (struct span item; text_split(&list, ',', &item);) {
        struct span bare;
        if (text_split(&item, ';', &bare) && text_is_in_any_case(text_trim(bare), wanted))
            return true;
    }
    return false;
}

bool http_header_lists(const struct http_head *head, const char *name, const char *item) {
    for (size_t i = 0; i < head->header_count; i++)
        if (text_is_in_any_case(head->headers[i].name, name) &&
            list_has(head->headers[i].value, item))
            return true;
    return false;
}

/* Takes what precedes the first `separator` off `rest`, and the separator. False without one. */
static bool take_until(struct span *rest, char separator, struct span *part) {
    const char *at = span_find(*rest, separator);
    if (at == NULL)
        return false;
    *part = span_between(rest->ptr, at);
    *rest = span_between(at + 1, span_end(*rest));
    return true;
}

static int take_line(struct span *rest, struct span *line, struct http_fault *fault) {
    if (!take_until(rest, '\n', line) || line->len == 0 || line->ptr[line->len - 1] != '\r')
        return refuse(fault, 400, "a line does not end in CR LF");
    line->len--;
    return 0;
}

bool http_header_parse(struct span line, struct http_header *header) {
    if (!take_until(&line, ':', &header->name))
        return false;
    header->value = text_trim(line);
    return http_is_token(header->name) && http_is_value(line);
}

static int read_version(struct span text, struct http_head *head, struct http_fault *fault) {
    head->is_old = span_is(text, "HTTP/1.0");
    if (head->is_old || span_is(text, "HTTP/1.1"))
        return 0;
    return refuse(fault, span_starts(text, "HTTP/") ? 505 : 400, "it is not HTTP/1.1 or HTTP/1.0");
}

static int read_request_line(struct span line, struct http_head *head, struct http_fault *fault) {
    if (!take_until(&line, ' ', &head->method) || !http_is_token(head->method))
        return refuse(fault, 400, "it does not begin with a method");
    if (!take_until(&line, ' ', &head->target) || !is_target(head->target))
        return refuse(fault, 400, "its target is malformed");
    return read_version(line, head, fault);
}

static int read_status_line(struct span line, struct http_head *head, struct http_fault *fault) {
    struct span version;
    if (!take_until(&line, ' ', &version))
        return refuse(fault, 400, "it does not begin with a status line");
    uint64_t status = 0;
    struct span rest = span_skip(line, 3);
    bool has_status = text_to_uint(span_head(line, 3), 599, &status) && status >= 100;
    if (!has_status || (rest.len > 0 && rest.ptr[0] != ' ') || !http_is_value(rest))
        return refuse(fault, 400, "its status is malformed");
    head->status = (int)status;
    head->reason = span_skip(rest, 1);
    return read_version(version, head, fault);
}

static int read_headers(struct span rest, struct http_head *head, struct http_fault *fault) {
    for (;;) {
        struct span line;
        if (take_line(&rest, &line, fault) < 0)
            return -1;
        if (line.len == 0)
            return rest.len == 0 ? 0 : refuse(fault, 400, "its head has an empty line");
        if (head->header_count == HTTP_HEADERS_MAX)
            return refuse(fault, 431, "it has too many headers");
        if (!http_header_parse(line, &head->headers[head->header_count++]))
            return refuse(fault, 400, "a header is malformed");
    }
}

static int read_coding(struct http_head *head, struct http_fault *fault) {
    if (http_header_count(head, "Content-Length") > 0)
        return refuse(fault, 400, "it has both Content-Length and Transfer-Encoding");
    if (head->is_old)
        return refuse(fault, 400, "HTTP/1.0 has no Transfer-Encoding");
    if (http_header_count(head, "Transfer-Encoding") > 1)
        return refuse(fault, 400, "it has two Transfer-Encoding headers");
    if (!text_is_in_any_case(http_header(head, "Transfer-Encoding"), "chunked"))
        return refuse(fault, 400, "its Transfer-Encoding is not just `chunked`");
    head->framing = HTTP_CHUNKED;
    return 0;
}

static int read_length(struct http_head *head, struct http_fault *fault) {
    if (http_header_count(head, "Content-Length") > 1)
        return refuse(fault, 400, "it has two Content-Length headers");
    if (!text_to_uint(http_header(head, "Content-Length"), LENGTH_MAX, &head->length))
        return refuse(fault, 400, "its Content-Length is not a number");
    head->framing = head->length > 0 ? HTTP_BY_LENGTH : HTTP_NO_BODY;
    return 0;
}

static int read_framing(enum http_kind kind, struct http_head *head, struct http_fault *fault) {
    if (http_header_count(head, "Transfer-Encoding") > 0)
        return read_coding(head, fault);
    if (http_header_count(head, "Content-Length") > 0)
        return read_length(head, fault);
    head->framing = kind == HTTP_REQUEST ? HTTP_NO_BODY : HTTP_UNTIL_CLOSE;
    return 0;
}

static bool is_response_without_body(enum http_kind kind, int status) {
    if (kind != HTTP_RESPONSE)
        return kind == HTTP_RESPONSE_TO_HEAD;
    return status < 200 || status == 204 || status == 304;
}

static int check_host(const struct http_head *head, struct http_fault *fault) {
    size_t hosts = http_header_count(head, "Host");
    if (hosts > 1)
        return refuse(fault, 400, "it has two Host headers");
    if (hosts == 0 && !head->is_old)
        return refuse(fault, 400, "it has no Host header");
    return 0;
}

/* A proxy drops the headers that Connection names, and the next reader would then see a body as a
 * message of its own. */
static int check_connection(const struct http_head *head, struct http_fault *fault) {
    static const char *const needed[] = {"Content-Length", "Host"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (http_header_lists(head, "Connection", needed[i]))
            return refuse(fault, 400, "its Connection header names Content-Length or Host");
    return 0;
}

int http_head_parse(struct span text, enum http_kind kind, struct http_head *head,
                    struct http_fault *fault) {
    *head = (struct http_head){0};
    struct span line;
    if (take_line(&text, &line, fault) < 0)
        return -1;
    if ((kind == HTTP_REQUEST ? read_request_line : read_status_line)(line, head, fault) < 0)
        return -1;
    if (read_headers(text, head, fault) < 0)
        return -1;
    if (kind == HTTP_REQUEST && check_host(head, fault) < 0)
        return -1;
    if (check_connection(head, fault) < 0)
        return -1;
    if (read_framing(kind, head, fault) < 0)
        return -1;
    if (is_response_without_body(kind, head->status))
        head->framing = HTTP_NO_BODY;
    head->closes = head->is_old || head->framing == HTTP_UNTIL_CLOSE ||
                   http_header_lists(head, "Connection", "close");
    return 0;
}
