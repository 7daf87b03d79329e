#include "broker/request.h"

#include <inttypes.h>

#include "base/text.h"
#include "broker/request_path.h"
#include "http/address.h"

#define SHOWN_PATH_BYTES 120

enum {
    BAD_REQUEST = 400,
    FORBIDDEN = 403,
    TOO_LONG = 414,
    MISDIRECTED = 421
};

/* Each list ends in NULL. */
static const char *const of_connection[] = {
    "Connection", "Keep-Alive",        "Proxy-Connection", "Proxy-Authorization", "TE",
    "Trailer",    "Transfer-Encoding", "Upgrade",          "HTTP2-Settings",      NULL};
/* We write the first two. With the rest, a server may take another host for the one asked. */
static const char *const of_destination[] = {
    "Host", "Content-Length", "Forwarded", "X-Forwarded-Host", "X-Host", NULL};
/* With these, a key could come back compressed or in parts. */
static const char *const against_masking[] = {
    "Accept-Encoding", "Accept-Charset",           "Range", "If-Range",
    "Request-Range",   "Sec-WebSocket-Extensions", NULL};
/* With these, a server may act on another method or path than the one that was judged. */
static const char *const against_rules[] = {"X-HTTP-Method-Override", "X-HTTP-Method",
                                            "X-Method-Override",      "X-Original-URL",
                                            "X-Rewrite-URL",          NULL};

static bool is_among(struct span name, const char *const *names) {
    for (; *names != NULL; names++)
        if (credential_name_is(name, *names))
            return true;
    return false;
}

bool header_is_of_connection(struct span name) {
    return is_among(name, of_connection);
}

bool request_asks_for_websocket(const struct http_head *head) {
    return span_is(head->method, "GET") && head->framing == HTTP_NO_BODY &&
           http_header_lists(head, "Connection", "upgrade") &&
           http_header_lists(head, "Upgrade", "websocket");
}

struct target {
    struct span authority; /* absent unless the target is a whole URL */
    struct span path;
    struct span query; /* absent without a '?' */
};

static struct target split_target(struct span text) {
    struct target target = {0};
    const char *mark = span_find(text, '?');
    if (mark != NULL) {
        target.query = span_between(mark + 1, span_end(text));
        text = span_between(text.ptr, mark);
    }
    target.path = text;
    if (span_starts(text, "http://") || span_starts(text, "https://")) {
        text = span_skip(span_between(span_find(text, '/'), span_end(text)), 2);
        const char *slash = span_find(text, '/');
        target.authority = slash != NULL ? span_between(text.ptr, slash) : text;
        target.path = slash != NULL ? span_between(slash, span_end(text)) : span_of("/");
    }
    return target;
}

void request_put_for_log(struct span text, struct buf *out) {
    struct target target = split_target(text);
    const char *separator = "?";
    buf_add_span(out, target.path);
    for (struct span field; text_split(&target.query, '&', &field); separator = "&") {
        const char *equals = span_find(field, '=');
        buf_add_str(out, separator);
        if (equals != NULL)
            buf_add_span(out, span_between(field.ptr, equals + 1));
    }
}

static uint16_t default_port(const struct broker_route *route) {
    return route->is_tls ? PORT_HTTPS : PORT_HTTP;
}

/* An absent HOST[:PORT] agrees with any route. */
static bool agrees(const struct broker_route *route, struct span authority) {
    struct span host;
    uint64_t port = route->port;
    if (authority.ptr == NULL)
        return true;
    if (!http_host_of(authority, &host) || !route_has_name(route, host))
        return false;
    struct span digits = span_skip(authority, host.len + 1);
    return (digits.len == 0 || text_to_uint(digits, UINT16_MAX, &port)) && port == route->port;
}

/* A server on this machine may tell its names apart, and they all lead to it. */
static void put_host(const struct broker_route *route, struct span given, struct buf *out) {
    struct span host = span_of(route->name);
    if (host_is_this_machine(route->name) && given.ptr != NULL)
        (void)http_host_of(given, &host);
    buf_printf(out, "Host: %.*s", SPAN_ARG(host));
    if (route->port != default_port(route))
        buf_printf(out, ":%u", route->port);
    buf_add_str(out, "\r\n");
}

static bool overrides_method_or_path(const struct http_head *head, struct span query) {
    AUTO_BUF struct buf name = {0};
    for (size_t i = 0; i < head->header_count; i++)
        if (is_among(head->headers[i].name, against_rules))
            return true;
    for (struct span field; query_next_field(&query, &field, &name);)
        if (credential_name_is(buf_view(&name), "_method"))
            return true;
    return false;
}

static bool is_listed(const struct swap *swap, struct span method, struct span path) {
    const struct request_rules *rules = &swap->keys->spec->request_rules;
    for (size_t i = 0; i < rules->len; i++) {
        const struct request_rule *rule = &rules->items[i];
        bool has_method = strcmp(rule->method, "*") == 0 || span_is(method, rule->method);
        if (has_method && broker_host_governs(&rule->host, swap->route->name, swap->route->port) &&
            request_path_matches(rule->path, path))
            return true;
    }
    return false;
}

/* The box chose the method and the path, so a flag is offered only if it is safe to paste. */
static void explain_unlisted(const struct broker_route *route, struct span method, struct span path,
                             struct error *err) {
    bool has_port = host_is_this_machine(route->name) || route->port != default_port(route);
    AUTO_BUF struct buf text = {0};
    struct request_rule rule;
    buf_printf(&text, "%.*s %s", SPAN_ARG(method), route->name);
    if (has_port)
        buf_printf(&text, ":%u", route->port);
    buf_add_span(&text, path);
    error_format(err, "%.*s %.*s is not among the allowed requests",
                 SPAN_ARG(span_head(method, METHOD_BYTES)),
                 SPAN_ARG(span_head(path, SHOWN_PATH_BYTES)));
    if (path.len <= SHOWN_PATH_BYTES && strpbrk(buf_str(&text), "'*") == NULL &&
        request_rule_parse(buf_str(&text), &rule, NULL) == 0)
        (void)error_add_fix(err, "to allow it, add --allow-request '%s'", buf_str(&text));
}

/* Appends the path as it was judged. Returns 0 or a status. */
static int put_judged_path(const struct swap *swap, const struct http_head *head,
                           struct target target, struct buf *out, struct error *err) {
    AUTO_BUF struct buf path = {0};
    if (target.path.len > JUDGED_PATH_MAX_BYTES) {
        error_format(err, "its path is over %zu KiB", JUDGED_PATH_MAX_BYTES / KIB);
        return TOO_LONG;
    }
    if (!request_path_normalize(target.path, &path)) {
        error_format(err, "servers could read its path in more than one way");
        return FORBIDDEN;
    }
    if (overrides_method_or_path(head, target.query)) {
        error_format(err, "it asks the server to take another method or path than its own");
        return FORBIDDEN;
    }
    if (!is_listed(swap, head->method, buf_view(&path))) {
        explain_unlisted(swap->route, head->method, buf_view(&path), err);
        return FORBIDDEN;
    }
    buf_add_span(out, buf_view(&path));
    return 0;
}

static int put_headers(struct swap *swap, const struct http_head *head, bool has_keys,
                       struct buf *out, struct error *err) {
    for (size_t i = 0; i < head->header_count; i++) {
        struct http_header header = head->headers[i];
        if (header_is_of_connection(header.name) || is_among(header.name, of_destination) ||
            (has_keys && is_among(header.name, against_masking)))
            continue;
        buf_printf(out, "%.*s: ", SPAN_ARG(header.name));
        if (!has_keys)
            buf_add_span(out, header.value);
        else if (swap_header(swap, header, out, err) < 0)
            return -1;
        buf_add_str(out, "\r\n");
    }
    if (has_keys)
        buf_add_str(out, "Accept-Encoding: identity\r\n");
    return 0;
}

static void put_framing(const struct http_head *head, struct buf *out) {
    if (head->framing == HTTP_CHUNKED)
        buf_add_str(out, "Transfer-Encoding: chunked\r\n");
    else if (http_header_count(head, "Content-Length") > 0)
        buf_printf(out, "Content-Length: %" PRIu64 "\r\n", head->length);
    if (request_asks_for_websocket(head))
        buf_add_str(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (head->closes)
        buf_add_str(out, "Connection: close\r\n");
    buf_add_str(out, "\r\n");
}

static int check_destination(const struct broker_route *route, const struct http_head *head,
                             struct target target, struct error *err) {
    if (text_is_in_any_case(head->method, "CONNECT") ||
        text_is_in_any_case(head->method, "TRACE")) {
        error_format(err, "the broker passes on no CONNECT or TRACE");
        return FORBIDDEN;
    }
    if (!span_starts(target.path, "/")) {
        error_format(err, "its target is not a path");
        return BAD_REQUEST;
    }
    if (!agrees(route, http_header(head, "Host")) || !agrees(route, target.authority)) {
        error_format(err, "it names another host than the one that it was sent to");
        return MISDIRECTED;
    }
    return 0;
}

int request_rewrite(struct swap *swap, const struct http_head *head, struct buf *out,
                    struct error *err) {
    const struct broker_route *route = swap->route;
    const struct spec *spec = swap->keys->spec;
    struct target target = split_target(head->target);
    bool has_keys = route_has_keys(spec, route->name, route->port);
    int status = check_destination(route, head, target, err);
    if (status != 0)
        return status;
    buf_printf(out, "%.*s ", SPAN_ARG(head->method));
    if (!route_has_rules(spec, route->name, route->port))
        buf_add_span(out, target.path);
    else if ((status = put_judged_path(swap, head, target, out, err)) != 0)
        return status;
    if (target.query.ptr != NULL)
        buf_add_char(out, '?');
    if (!has_keys)
        buf_add_span(out, target.query);
    else if (swap_query(swap, target.query, out, err) < 0)
        return FORBIDDEN;
    buf_add_str(out, " HTTP/1.1\r\n");
    put_host(route, http_header(head, "Host"), out);
    if (put_headers(swap, head, has_keys, out, err) < 0)
        return FORBIDDEN;
    put_framing(head, out);
    return 0;
}
