#include "engine/remote_address.h"

#include <arpa/inet.h>

#include "base/alphabet.h"
#include "base/text.h"

#define HOST_BYTES ALNUM "._-"
#define USER_BYTES HOST_BYTES "@+"
#define SOCKET_BYTES USER_BYTES "/"
#define IPV6_BYTES "0123456789abcdefABCDEF:."
#define SSH_FORM "write ssh://[USER@]HOST[:PORT][/SOCKET]"
#define TCP_FORM "write tcp://HOST[:PORT]"
#define TLS_PORT 2376

/* False if the part is empty or too long, starts with a dash, or has a byte that is not allowed. */
static bool copy_part(struct span part, const char *allowed, char *out, size_t capacity) {
    if (part.len == 0 || part.len >= capacity || part.ptr[0] == '-')
        return false;
    memcpy(out, part.ptr, part.len);
    out[part.len] = '\0';
    return strspn(out, allowed) == part.len;
}

/* Takes USER@ off `rest`, if it is there. A user's name may itself hold an @. */
static int take_user(struct span *rest, struct remote_address *address, struct error *err) {
    size_t len = rest->len;
    while (len > 0 && rest->ptr[len - 1] != '@')
        len--;
    if (len == 0)
        return 0;
    struct span user = span_head(*rest, len - 1);
    *rest = span_skip(*rest, len);
    if (address->kind == REMOTE_TLS)
        return error_set(err, "a tcp:// address takes no user; " TCP_FORM);
    if (span_find(user, ':') != NULL)
        return error_set(err, "it holds a password, which ssh does not take; use a key");
    if (!copy_part(user, USER_BYTES, address->user, sizeof address->user))
        return error_set(err, "its user has to be 1 to 127 letters, digits and ._-@+ with no dash "
                              "first; give any other as `User` in ~/.ssh/config");
    return 0;
}

static int take_host(struct span *rest, struct remote_address *address, struct error *err) {
    if (span_starts(*rest, "[") && span_find(*rest, ']') != NULL) {
        struct span host = span_between(rest->ptr + 1, span_find(*rest, ']'));
        *rest = span_skip(*rest, host.len + 2);
        if (copy_part(host, IPV6_BYTES, address->host, sizeof address->host) &&
            inet_pton(AF_INET6, address->host, &(struct in6_addr){0}) == 1)
            return 0;
        return error_set(err, "what it has in brackets is not an IPv6 address");
    }
    const char *colon = span_find(*rest, ':');
    struct span host = colon != NULL ? span_between(rest->ptr, colon) : *rest;
    *rest = span_skip(*rest, host.len);
    if (copy_part(host, HOST_BYTES, address->host, sizeof address->host))
        return 0;
    return error_set(err,
                     "its host has to be 1 to 253 letters, digits and ._- with no dash first; %s",
                     address->kind == REMOTE_SSH ? SSH_FORM : TCP_FORM);
}

static int read_port(struct span rest, struct remote_address *address, struct error *err) {
    uint64_t port = address->kind == REMOTE_TLS ? TLS_PORT : 0;
    if (rest.len > 0 &&
        (rest.ptr[0] != ':' || !text_to_uint(span_skip(rest, 1), UINT16_MAX, &port) || port == 0))
        return error_set(err, "its port has to be a number from 1 to 65535");
    address->port = (uint16_t)port;
    return 0;
}

/* The other machine's shell reads the path, and nobody knows which shell that is. */
static int read_socket(struct span path, struct remote_address *address, struct error *err) {
    if (path.len <= 1)
        return 0;
    if (address->kind == REMOTE_TLS)
        return error_set(err, "a tcp:// address takes no path; " TCP_FORM);
    if (!copy_part(path, SOCKET_BYTES, address->socket, sizeof address->socket))
        return error_set(err, "its socket has to be up to 107 letters, digits and /._-@+; on that "
                              "machine, make a link with such a name");
    return 0;
}

int remote_address_parse(struct span text, struct remote_address *address, struct error *err) {
    struct remote_address read = {.kind = span_starts(text, "ssh://") ? REMOTE_SSH : REMOTE_TLS};
    if (read.kind == REMOTE_TLS && !span_starts(text, "tcp://"))
        return error_set(err, "its scheme is not supported; use unix://, ssh:// or tcp://");
    if (text.len >= sizeof read.text)
        return error_set(err, "it is over %zu bytes", sizeof read.text - 1);
    memcpy(read.text, text.ptr, text.len);
    struct span rest = span_skip(text, strlen("ssh://"));
    const char *slash = span_find(rest, '/');
    struct span authority = slash != NULL ? span_between(rest.ptr, slash) : rest;
    struct span path = span_skip(rest, authority.len);
    if (take_user(&authority, &read, err) < 0)
        return -1;
    if (take_host(&authority, &read, err) < 0)
        return -1;
    if (read_port(authority, &read, err) < 0)
        return -1;
    if (read_socket(path, &read, err) < 0)
        return -1;
    *address = read;
    return 0;
}
