#include "spec/broker_rules.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alphabet.h"
#include "base/text.h"
#include "http/head.h"

#define PLACE_FORM "write NAME=HOST[:PORT], and after it ,header=NAME or ,query=NAME if need be"
#define RULE_FORM "write 'METHOD HOST[:PORT]/PATH', as in 'GET api.example.com/v1/*'"

static bool copy_if_it_fits(struct span text, char *to, size_t size) {
    if (text.len == 0 || text.len >= size)
        return false;
    snprintf(to, size, "%.*s", SPAN_ARG(text));
    return true;
}

/* The broker writes these itself, or drops them. */
static bool is_reserved_header(const char *name) {
    static const char *const reserved[] = {
        "Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade",
        "TE",   "Trailer",    "Range",          "Accept-Encoding",   "Proxy-Authorization"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (text_is_in_any_case(span_of(name), reserved[i]))
            return true;
    return false;
}

static int read_place_name(struct span text, struct key_place *place, struct error *err) {
    struct span kind = SPAN_NONE;
    text_split(&text, '=', &kind);
    kind = text_trim(kind);
    place->is_in_query = span_is(kind, "query");
    if (!place->is_in_query && !span_is(kind, "header"))
        return error_set(err, "only header=NAME or query=NAME may follow the host; for another "
                              "host, give the secret again");
    if (span_find(text, ',') != NULL)
        return error_set(err, "a key goes in one place; keep one header= or query=");
    if (!copy_if_it_fits(text_trim(text), place->name, sizeof place->name) ||
        !is_made_of(span_of(place->name), ALNUM "-_."))
        return error_set(err, "that is no name of a header or a parameter; write it like "
                              "header=X-Api-Key or query=key");
    if (!place->is_in_query && is_reserved_header(place->name))
        return error_set(err, "the header %s cannot carry a key; name the one that the API reads",
                         place->name);
    return 0;
}

int key_place_parse(const char *text, struct key_place *place, struct error *err) {
    *place = (struct key_place){.name = "Authorization"};
    struct span rest = span_of(text);
    struct span secret = SPAN_NONE;
    struct span host = SPAN_NONE;
    text_split(&rest, '=', &secret);
    bool has_name = span_find(rest, ',') != NULL;
    text_split(&rest, ',', &host);
    if (!copy_if_it_fits(text_trim(secret), place->secret, sizeof place->secret) ||
        !is_made_of(span_of(place->secret), ALNUM "_") || text_trim(host).len == 0)
        return error_set(err, "this names no secret and host; " PLACE_FORM);
    AUTO_FREE char *host_text = text_copy(text_trim(host));
    if (host_rule_parse(host_text, false, &place->host, err) < 0)
        return strpbrk(host_text, ".:") != NULL
                   ? -1
                   : error_set(err, "what follows = is no host; " PLACE_FORM);
    return has_name ? read_place_name(rest, place, err) : 0;
}

void key_place_put(struct buf *out, const struct key_place *place) {
    buf_printf(out, "%s=", place->secret);
    host_rule_put(out, &place->host);
    buf_printf(out, ",%s=%s", place->is_in_query ? "query" : "header", place->name);
}

bool key_places_have(const struct key_places *places, const char *secret) {
    for (size_t i = 0; i < places->len; i++)
        if (strcmp(places->items[i].secret, secret) == 0)
            return true;
    return false;
}

static int read_method(struct span text, struct request_rule *rule, struct error *err) {
    if (!copy_if_it_fits(text, rule->method, sizeof rule->method) ||
        !(span_is(text, "*") || is_made_of(span_of(rule->method), ALNUM "-")))
        return error_set(err, "'%.*s' is not one method or *; " RULE_FORM,
                         SPAN_ARG(span_head(text, 100)));
    for (char *at = rule->method; *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);
    return 0;
}

static int read_path_pattern(struct span text, struct request_rule *rule, struct error *err) {
    if (!copy_if_it_fits(text, rule->path, sizeof rule->path))
        return error_set(err, "a path's pattern is at most %d bytes", PATH_PATTERN_BYTES - 1);
    if (strpbrk(rule->path, "?#") != NULL)
        return error_set(err, "a rule judges the path and not the query; drop all from ? or #");
    if (!is_made_of(span_of(rule->path), ALNUM "/*-._~%!$&'()+,=:@"))
        return error_set(err, "a path's pattern has only * and ** as wildcards, and no spaces; "
                              "percent-encode any other character, and give each rule by itself");
    if (strstr(rule->path, "/../") != NULL || strstr(rule->path, "/./") != NULL ||
        text_ends(rule->path, "/..") || text_ends(rule->path, "/."))
        return error_set(err, "a path with . or .. in it would match nothing; write it out");
    return 0;
}

int request_rule_parse(const char *text, struct request_rule *rule, struct error *err) {
    *rule = (struct request_rule){0};
    text += strspn(text, " \t");
    struct span method = text_before(text, " \t");
    struct span target = text_trim(span_of(text + method.len));
    if (target.len == 0)
        return error_set(err, "'%.100s' lacks a method or a host; " RULE_FORM, text);
    if (span_contains(target, "://"))
        return error_set(err, "a rule has no http:// or https://; " RULE_FORM);
    const char *slash = span_find(target, '/');
    if (slash == NULL)
        return error_set(err, "'%.100s' has no path; for every path, end it in /*", text);
    AUTO_FREE char *host = text_copy(span_between(target.ptr, slash));
    if (read_method(method, rule, err) < 0 || host_rule_parse(host, false, &rule->host, err) < 0)
        return -1;
    return read_path_pattern(span_between(slash, span_end(target)), rule, err);
}

void request_rule_put(struct buf *out, const struct request_rule *rule) {
    buf_printf(out, "%s ", rule->method);
    host_rule_put(out, &rule->host);
    buf_add_str(out, rule->path);
}

static bool is_web_port(uint16_t port) {
    return port == 0 || port == PORT_HTTP || port == PORT_HTTPS;
}

/* Every name for this machine leads to the same port. */
static bool has_name(const struct host_rule *host, const char *name) {
    return host_rule_matches(host, name) ||
           (host_rule_is_this_machine(host) && host_is_this_machine(name));
}

bool broker_host_is(const struct host_rule *host, const char *name, uint16_t port) {
    return has_name(host, name) && (host->port != 0 ? host->port == port : is_web_port(port));
}

bool broker_host_governs(const struct host_rule *host, const char *name, uint16_t port) {
    bool is_one_site = is_web_port(host->port) && is_web_port(port) && !host_is_this_machine(name);
    return broker_host_is(host, name, port) || (is_one_site && has_name(host, name));
}

bool request_rules_limit(const struct request_rules *rules, const struct host_rule *allowed) {
    /* No rule can name the label "*", so only a wildcard governs that. */
    AUTO_FREE char *name = text_format("%s%s", allowed->subdomains ? "*." : "", allowed->name);
    for (size_t i = 0; i < rules->len; i++)
        if (broker_host_governs(&rules->items[i].host, name, allowed->port))
            return true;
    return false;
}
