#include "os/url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>

#include "base/text.h"

#define LOOPBACK_FIRST_BYTE 127

static void close_parser(CURLU **parser) {
    curl_url_cleanup(*parser);
}

/* NULL if the URL lacks that part. The caller frees it. */
static char *get_part(CURLU *parser, CURLUPart part, unsigned flags) {
    char *found = NULL;
    if (curl_url_get(parser, part, &found, flags) != CURLUE_OK)
        return NULL;
    char *copy = text_copy(span_of(found));
    curl_free(found);
    return copy;
}

/* A browser reads a backslash as a slash, and so could find another host than libcurl does. */
static int check_characters(struct span text, struct error *err) {
    if (text.len == 0 || text.len > URL_MAX_BYTES)
        return error_set(err, "a URL has 1 to %zu bytes", URL_MAX_BYTES);
    if (!text_is_visible_ascii(text, "\\"))
        return error_set(err, "it holds a space, a backslash or a character that is not "
                              "ASCII; percent-encode that, and write a name in its xn-- form");
    return 0;
}

/* A browser or a proxy may read "10.0.0.1." as an address, where we would see a name. */
static bool is_odd_address(const char *host) {
    unsigned char ipv4[4];
    AUTO_FREE char *name = text_copy((struct span){host, strlen(host) - text_ends(host, ".")});
    const char *dot = strrchr(name, '.');
    const char *last = dot != NULL ? dot + 1 : name;
    bool is_number = last[strspn(last, "0123456789")] == '\0' || span_starts(span_of(last), "0x");
    return is_number && inet_pton(AF_INET, host, ipv4) != 1;
}

static bool is_plain_host(const char *host) {
    bool is_ipv6 = host[0] == '[';
    const char *allowed =
        is_ipv6 ? "0123456789abcdef:.[]" : "0123456789abcdefghijklmnopqrstuvwxyz.-_";
    return host[0] != '\0' && host[strspn(host, allowed)] == '\0' &&
           (is_ipv6 || !is_odd_address(host));
}

static int read_origin(CURLU *parser, struct url *url, struct error *err) {
    AUTO_FREE char *scheme = get_part(parser, CURLUPART_SCHEME, 0);
    AUTO_FREE char *user = get_part(parser, CURLUPART_USER, 0);
    AUTO_FREE char *zone = get_part(parser, CURLUPART_ZONEID, 0);
    AUTO_FREE char *host = get_part(parser, CURLUPART_HOST, 0);
    AUTO_FREE char *port = get_part(parser, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    uint64_t number;
    url->is_https = span_is(span_of(scheme), "https");
    if (!url->is_https && !span_is(span_of(scheme), "http"))
        return error_set(err, "it begins with neither https:// nor http://");
    if (user != NULL)
        return error_set(err, "it holds a user name or a password, which would end up in logs");
    for (char *at = host; at != NULL && *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    if (host == NULL || zone != NULL || !is_plain_host(host))
        return error_set(err, "it names no proper host");
    if (!text_to_uint(span_of(port), UINT16_MAX, &number) || number == 0)
        return error_set(err, "it names no proper port");
    url->port = (uint16_t)number;
    url->host =
        text_copy(host[0] == '[' ? (struct span){host + 1, strlen(host) - 2} : span_of(host));
    url->origin = url->port == (url->is_https ? 443 : 80)
                      ? text_format("%s://%s", scheme, host)
                      : text_format("%s://%s:%u", scheme, host, url->port);
    return 0;
}

static int read_parts(CURLU *parser, struct url *url, struct error *err) {
    if (read_origin(parser, url, err) < 0)
        return -1;
    AUTO_FREE char *query = get_part(parser, CURLUPART_QUERY, 0);
    bool has_query = query != NULL && query[0] != '\0';
    url->path = get_part(parser, CURLUPART_PATH, 0);
    if (url->path == NULL || url->path[0] != '/')
        return error_set(err, "it has no proper path");
    url->text = text_format("%s%s%s%s", url->origin, url->path, has_query ? "?" : "",
                            has_query ? query : "");
    return check_characters(span_of(url->text), err);
}

int url_parse(struct span text, const struct url *base, struct url *url, struct error *err) {
    if (check_characters(text, err) < 0)
        return -1;
    AUTO(close_parser) CURLU *parser = memory_check(curl_url());
    AUTO_FREE char *terminated = text_copy(text);
    AUTO_URL struct url read = {0};
    if (base != NULL && curl_url_set(parser, CURLUPART_URL, base->text, 0) != CURLUE_OK)
        return error_set(err, "it is relative to no proper URL");
    if (curl_url_set(parser, CURLUPART_URL, terminated, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
        return error_set(err, "that is no URL");
    if (read_parts(parser, &read, err) < 0)
        return -1;
    url_free(url);
    *url = read;
    read = (struct url){0};
    return 0;
}

void url_free(struct url *url) {
    if (url->text != NULL)
        wipe(url->text, strlen(url->text)); /* its query may hold a key */
    free(url->text);
    free(url->origin);
    free(url->host);
    free(url->path);
    *url = (struct url){0};
}

bool url_is_loopback(const struct url *url) {
    unsigned char ipv4[4];
    struct in6_addr ipv6;
    if (inet_pton(AF_INET, url->host, ipv4) == 1)
        return ipv4[0] == LOOPBACK_FIRST_BYTE;
    if (inet_pton(AF_INET6, url->host, &ipv6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&ipv6);
    return strcmp(url->host, "localhost") == 0 || text_ends(url->host, ".localhost");
}

bool url_same_origin(const struct url *a, const struct url *b) {
    return strcmp(a->origin, b->origin) == 0;
}

static void put_escaped(struct buf *out, struct span text, const char *plain_marks) {
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        if (byte <= '~' && (isalnum(byte) || text_is_one_of(text.ptr[i], plain_marks)))
            buf_add_char(out, (char)byte);
        else
            buf_printf(out, "%%%02X", byte);
    }
}

void url_put_escaped(struct buf *out, struct span text) {
    put_escaped(out, text, "-._~");
}

void url_put_file(struct buf *out, const char *path) {
    buf_add_str(out, "file://");
    put_escaped(out, span_of(path), "/-._~");
}

void url_put_unescaped(struct buf *out, struct span text) {
    for (size_t i = 0; i < text.len; i++) {
        int high = text.ptr[i] == '%' && text.len - i > 2 ? text_hex_value(text.ptr[i + 1]) : -1;
        int low = high >= 0 ? text_hex_value(text.ptr[i + 2]) : -1;
        buf_add_char(out, (char)(low >= 0 ? high * 16 + low : text.ptr[i]));
        i += low >= 0 ? 2 : 0;
    }
}

void url_add_field(struct buf *form, const char *name, const char *value) {
    buf_printf(form, "%s%s=", form->len > 0 ? "&" : "", name);
    url_put_escaped(form, span_of(value));
}

/* In a form, "+" stands for a space. */
static void put_field_value(struct buf *out, struct span text) {
    for (const char *plus; (plus = span_find(text, '+')) != NULL;) {
        url_put_unescaped(out, span_between(text.ptr, plus));
        buf_add_char(out, ' ');
        text = span_between(plus + 1, span_end(text));
    }
    url_put_unescaped(out, text);
}

size_t url_find_field(struct span form, const char *name, struct buf *value) {
    size_t count = 0;
    struct span field;
    struct span key;
    while (text_split(&form, '&', &field))
        if (text_split(&field, '=', &key) && span_is(key, name) && count++ == 0)
            put_field_value(value, field);
    return count;
}
