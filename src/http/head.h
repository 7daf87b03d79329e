/* The head of an HTTP/1.1 message: its first line and its headers. It is read so strictly that no
 * peer can read it in another way, or disagree about where the body ends. */
#pragma once

#include "base/span.h"

#define HTTP_HEADERS_MAX 128

enum http_kind {
    HTTP_REQUEST,
    HTTP_RESPONSE,
    HTTP_RESPONSE_TO_HEAD, /* has no body, whatever its headers say */
};

/* Where a body ends. */
enum http_framing {
    HTTP_NO_BODY,
    HTTP_BY_LENGTH,
    HTTP_CHUNKED,
    HTTP_UNTIL_CLOSE, /* only a response's */
};

struct http_header {
    struct span name;
    struct span value; /* without the blanks around it; it has no control byte but tab */
};

/* The spans lie in the text that was parsed. */
struct http_head {
    struct span method; /* of a request */
    struct span target; /* of a request: visible ASCII with no '#', not decoded */
    int status;         /* of a response: 100 to 599 */
    struct span reason; /* of a response; may be empty */
    bool is_old;        /* HTTP/1.0 */
    struct http_header headers[HTTP_HEADERS_MAX];
    size_t header_count;

    enum http_framing framing;
    uint64_t length; /* of the body, with HTTP_BY_LENGTH; never 0 */
    bool closes;     /* no message may follow on this connection */
};

/* Why a message was refused. */
struct http_fault {
    int status;      /* to answer a request with */
    const char *why; /* a constant, such as "it has two Host headers" */
};

/* `text` is a whole head, with the empty line that ends it. Returns 0, or -1 with `fault` set. */
int http_head_parse(struct span text, enum http_kind kind, struct http_head *head,
                    struct http_fault *fault);
/* Reads "NAME: VALUE", which has no line end. False if that is malformed. */
bool http_header_parse(struct span line, struct http_header *header);

/* The value of the first header of that name, in any case; SPAN_NONE if there is none. Before you
 * decide anything by it, see that http_header_count is not above 1. */
struct span http_header(const struct http_head *head, const char *name);
size_t http_header_count(const struct http_head *head, const char *name);
/* Whether any header of that name has `item`, in any case, in its comma-separated list. What
 * follows a ';' in an item is ignored. */
bool http_header_lists(const struct http_head *head, const char *name, const char *item);

/* Whether the text can be a method or a header's name. */
bool http_is_token(struct span text);
/* Whether the text can be written as a header's value: it has no control byte but tab. */
bool http_is_value(struct span text);
