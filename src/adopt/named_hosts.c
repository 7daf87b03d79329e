#include "adopt/named_hosts.h"

#include <ctype.h>

#include "base/alphabet.h"
#include "base/text.h"
#include "convert/reading.h"
#include "spec/hosts.h"

#define SCHEME_MAX_BYTES 32
#define HOSTS_MAX 64 /* of each kind */

/* By a URL's scheme, or by a word in a variable's name. */
static const struct {
    const char *word;
    uint16_t port;
} usual_ports[] = {
    {"https", 443},   {"http", 80},        {"wss", 443},      {"ws", 80},      {"postgres", 5432},
    {"pg", 5432},     {"mysql", 3306},     {"mariadb", 3306}, {"redis", 6379}, {"valkey", 6379},
    {"mongo", 27017}, {"amqps", 5671},     {"amqp", 5672},    {"bolt", 7687},  {"neo4j", 7687},
    {"mssql", 1433},  {"sqlserver", 1433}, {"oracle", 1521},  {"nats", 4222},  {"mqtts", 8883},
    {"mqtt", 1883},   {"imap", 993},       {"smtp", 587},     {"ssh", 22},     {"ldaps", 636},
};

void named_hosts_free(struct named_hosts *hosts) {
    strv_free(&hosts->public_or_local);
    strv_free(&hosts->on_own_network);
    strv_free(&hosts->addresses);
}

static uint16_t usual_port(struct span name) {
    for (size_t i = 0; i < COUNT_OF(usual_ports); i++)
        if (text_starts_in_any_case(name, usual_ports[i].word))
            return usual_ports[i].port;
    return 0;
}

static void add_once(struct strv *list, const char *name, uint16_t port) {
    AUTO_FREE char *text = port != 0 ? text_format("%s:%u", name, port) : text_copy(span_of(name));
    if (list->len < HOSTS_MAX && !strv_has(list, text))
        strv_add(list, text);
}

static bool is_address(const char *host) {
    return host[0] == '[' || (strchr(host, '.') != NULL && host[strspn(host, DIGITS ".")] == '\0');
}

/* `port` is 0 if nothing says which it is. */
static void add_host(struct named_hosts *hosts, struct span typed, uint16_t port) {
    AUTO_FREE char *host = text_copy(typed);
    char name[HOST_NAME_BYTES];
    bool is_web = port == 0 || port == PORT_HTTP || port == PORT_HTTPS;
    if (is_among(host, " localhost 127.0.0.1 [::1] 0.0.0.0 " HOST_DOCKER_INTERNAL " ") ||
        text_ends(host, ".localhost")) {
        if (port != 0)
            add_once(&hosts->public_or_local, HOST_LOCALHOST, port);
    } else if (is_address(host)) {
        add_once(&hosts->addresses, host, 0);
    } else if (!host_name_read(typed, name)) {
        return;
    } else if (host_is_local(name) || text_ends(name, ".lan") || text_ends(name, ".ts.net")) {
        if (port != 0)
            add_once(&hosts->on_own_network, name, port);
    } else {
        add_once(&hosts->public_or_local, name, is_web ? 0 : port);
    }
}

/* Reads HOST[:PORT]. */
static void add_authority(struct named_hosts *hosts, struct span text, uint16_t usual) {
    const char *closer = span_starts(text, "[") ? span_find(text, ']') : NULL;
    const char *colon =
        span_find(closer != NULL ? span_between(closer, span_end(text)) : text, ':');
    uint64_t port = usual;
    if (colon == NULL || text_to_uint(span_between(colon + 1, span_end(text)), UINT16_MAX, &port))
        add_host(hosts, colon != NULL ? span_between(text.ptr, colon) : text, (uint16_t)port);
}

/* The members of such a cluster lie beside the name that lists them. */
static void add_cluster(struct named_hosts *hosts, struct span host) {
    const char *dot = span_find(host, '.');
    char name[HOST_NAME_BYTES];
    if (dot == NULL || !host_name_read(span_between(dot + 1, span_end(host)), name) ||
        strchr(name, '.') == NULL)
        return;
    AUTO_FREE char *rule = text_format("*.%s", name);
    add_once(&hosts->public_or_local, rule, usual_port(span_of("mongo")));
}

/* `rest` follows "://". A password may hold a "#" or an "@", and a cluster has several hosts. */
static void add_url(struct named_hosts *hosts, struct span scheme, const char *rest) {
    struct span authority = text_before(rest, "/? \"'");
    for (const char *at; (at = span_find(authority, '@')) != NULL;)
        authority = span_between(at + 1, span_end(authority));
    authority = span_head(authority, strcspn(authority.ptr, "#;)}\\"));
    uint16_t usual = usual_port(scheme);
    for (struct span one; text_split(&authority, ',', &one);) {
        if (span_is(scheme, "mongodb+srv"))
            add_cluster(hosts, one);
        else if (usual != 0 || span_find(one, ':') != NULL) /* not s3://BUCKET */
            add_authority(hosts, one, usual);
    }
}

static void add_urls(struct named_hosts *hosts, const char *value) {
    for (const char *at = value; (at = strstr(at, "://")) != NULL; at += strlen("://")) {
        const char *start = at;
        while (start > value && at - start < SCHEME_MAX_BYTES &&
               (isalnum((unsigned char)start[-1]) || start[-1] == '+'))
            start--;
        add_url(hosts, span_between(start, at), at + strlen("://"));
    }
}

/* If the name has this ending, in any case, what comes before it. Otherwise an absent span. */
static struct span before_ending(struct span name, const char *ending) {
    size_t len = strlen(ending);
    if (name.len < len || !text_is_in_any_case(span_skip(name, name.len - len), ending))
        return SPAN_NONE;
    return span_head(name, name.len - len);
}

static struct span name_of(const char *setting) {
    return text_before(setting, "=");
}

static uint16_t find_port(const struct strv *settings, struct span stem) {
    for (size_t i = 0; i < settings->len; i++) {
        struct span name = name_of(settings->items[i]);
        struct span other = before_ending(name, "port");
        uint64_t port;
        if (other.ptr != NULL && span_equals(other, stem) && *span_end(name) == '=' &&
            text_to_uint(span_of(span_end(name) + 1), UINT16_MAX, &port))
            return (uint16_t)port;
    }
    while (span_starts(stem, "-"))
        stem = span_skip(stem, 1);
    return usual_port(stem);
}

/* These say where the server itself listens, or whom it lets in. */
static bool is_not_dialled(struct span name) {
    static const char *const words[] = {"redirect", "callback", "origin", "listen",
                                        "bind",     "_proxy",   "block",  "agent"};
    AUTO_FREE char *text = text_copy(name);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(text, words[i]) != NULL)
            return true;
    return is_among(text, " HOST HOSTNAME MCP_HOST FASTMCP_HOST MCP_SERVER_HOST MCP_HTTP_HOST ");
}

static void add_setting(struct named_hosts *hosts, const struct strv *settings,
                        const char *setting) {
    static const char *const endings[] = {"host",     "hostname", "server", "addr", "address",
                                          "endpoint", "domain",   "url",    "site"};
    struct span name = name_of(setting);
    if (*span_end(name) != '=' || is_not_dialled(name))
        return;
    const char *value = span_end(name) + 1;
    add_urls(hosts, value);
    if (strpbrk(value, "/ @") != NULL || strcmp(value, "0.0.0.0") == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct span stem = before_ending(name, endings[i]);
        if (stem.ptr != NULL)
            add_authority(hosts, span_of(value), find_port(settings, stem));
    }
    if (span_starts(span_of(value), "localhost:") || span_starts(span_of(value), "127.0.0.1:"))
        add_authority(hosts, span_of(value), 0);
}

void named_hosts_find(const struct strv *settings, struct named_hosts *hosts) {
    for (size_t i = 0; i < settings->len; i++)
        add_setting(hosts, settings, settings->items[i]);
}

void named_hosts_settings_of(const struct strv *words, struct strv *settings) {
    for (size_t i = 0; i < words->len; i++) {
        const char *word = words->items[i];
        const char *previous = i > 0 ? words->items[i - 1] : "";
        bool follows_flag = previous[0] == '-' && strchr(previous, '=') == NULL;
        if (word[0] == '-')
            strv_add(settings, word);
        else
            strv_addf(settings, "%s=%s", follows_flag ? previous : "", word);
    }
}
