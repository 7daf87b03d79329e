#include "endpoint/hosts.h"

#include "base/text.h"

static bool is_loopback_or_named(const struct endpoint_options *options, struct span host) {
    const struct strv *names = &options->values[ENDPOINT_NAME];
    struct http_address address;
    for (size_t i = 0; i < names->len; i++)
        if (text_is_in_any_case(host, names->items[i]))
            return true;
    return http_address_of(host, 0, &address) && address.is_loopback;
}

/* The port is not compared, since a tunnel or a proxy changes it. */
bool host_is_ours(const struct endpoint_options *options, SSL_CTX *tls,
                  const struct http_head *head) {
    struct span authority = http_header(head, "Host");
    struct span host;
    struct http_address address;
    if (authority.ptr == NULL)
        return true;
    if (!http_host_of(authority, &host))
        return false;
    if (is_loopback_or_named(options, host))
        return true;
    if (http_address_of(host, 0, &address))
        return !options->address.is_loopback; /* an address cannot be rebound */
    return tls != NULL && tls_context_has_name(tls, host);
}

bool origin_is_ours(const struct endpoint_options *options, const struct http_head *head) {
    static const char *const schemes[] = {"http://", "https://"};
    struct span origin = http_header(head, "Origin");
    if (http_header_count(head, "Origin") != 1)
        return origin.ptr == NULL;
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        struct span authority = span_skip(origin, strlen(schemes[i]));
        struct span host;
        if (span_starts(origin, schemes[i]) && http_host_of(authority, &host) && host.len > 0)
            return is_loopback_or_named(options, host) ||
                   span_equals(authority, http_header(head, "Host"));
    }
    return false;
}
