#include "relay/origin.h"

#include <ctype.h>

#include "base/text.h"
#include "egress/rules.h"

static void take_scheme(struct span *text, struct origin *origin) {
    static const struct {
        const char *prefix;
        uint16_t port;
    } schemes[] = {{"https://", PORT_HTTPS},
                   {"wss://", PORT_HTTPS},
                   {"http://", PORT_HTTP},
                   {"ws://", PORT_HTTP}};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (!span_starts(*text, schemes[i].prefix))
            continue;
        origin->scheme = span_head(*text, strlen(schemes[i].prefix));
        origin->port = schemes[i].port;
    }
    *text = span_skip(*text, origin->scheme.len);
}

static bool read_host(struct span host, struct origin *origin) {
    if (span_is(host, "127.0.0.1"))
        host = span_of(HOST_LOCALHOST);
    origin->subdomains = span_is(host, "*") || span_starts(host, "*.");
    return span_is(host, "*") ||
           host_name_read(span_skip(host, origin->subdomains ? 2 : 0), origin->host);
}

/* A space, a comma or a semicolon would begin another source, policy or directive. */
static bool is_plain_path(struct span path) {
    for (size_t i = 0; i < path.len; i++)
        if (!isalnum((unsigned char)path.ptr[i]) && !text_is_one_of(path.ptr[i], "/-._~%@+"))
            return false;
    return true;
}

/* What precedes the first `byte`, or all. */
static struct span before(struct span text, char byte) {
    const char *at = span_find(text, byte);
    return at != NULL ? span_between(text.ptr, at) : text;
}

bool origin_parse(struct span text, struct origin *origin) {
    *origin = (struct origin){0};
    if (text.len > ORIGIN_MAX_BYTES)
        return false;
    take_scheme(&text, origin);
    struct span authority = before(text, '/');
    struct span host = before(authority, ':');
    origin->tail = span_skip(text, host.len);
    if (host.len < authority.len) {
        uint64_t port = 0;
        if (!text_to_uint(span_skip(authority, host.len + 1), UINT16_MAX, &port) || port == 0)
            return false;
        origin->port = (uint16_t)port;
    }
    return read_host(host, origin) && is_plain_path(span_skip(text, authority.len));
}
