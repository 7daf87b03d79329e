#include "spec/hosts.h"

#include <ctype.h>

#include "base/text.h"

#define LABEL_MAX_BYTES 63

static bool is_number(const char *label) {
    bool is_hex = label[0] == '0' && label[1] == 'x';
    return label[strspn(label, is_hex ? "x0123456789abcdef" : "0123456789")] == '\0';
}

bool host_name_read(struct span text, char name[HOST_NAME_BYTES]) {
    name[0] = '\0';
    if (text.len > 0 && text.ptr[text.len - 1] == '.')
        text.len--;
    if (text.len >= HOST_NAME_BYTES)
        return false;
    size_t label_start = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        size_t label_len = i - label_start;
        bool is_label_byte = isalnum(byte) || byte == '-' || byte == '_';
        bool fits = byte == '.' ? label_len > 0 : is_label_byte && label_len < LABEL_MAX_BYTES;
        if (!fits)
            return false;
        if (byte == '.')
            label_start = i + 1;
        name[i] = (char)tolower(byte);
        name[i + 1] = '\0';
    }
    return label_start < text.len && !is_number(name + label_start);
}

/* A URL is not simply accepted: its path would seem to limit what may be reached. */
static int explain_url(const char *text, struct error *err) {
    const char *scheme_end = strstr(text, "://");
    const char *start = scheme_end != NULL ? scheme_end + 3 : text;
    struct span host = text_before(start, "/?#");
    for (const char *at; (at = span_find(host, '@')) != NULL;)
        host = span_between(at + 1, span_end(host));
    return error_set(err, "give a host's name, not a URL; write %.*s", SPAN_ARG(host));
}

static int explain_name(const char *text, struct error *err) {
    if (text[0] == '\0')
        return error_set(err, "the host's name is empty; write one such as api.example.com");
    if (strcmp(text, "*") == 0)
        return error_set(err, "'*' is not a host; --network public allows every public name");
    if (text[0] == '[' || text[strspn(text, "0123456789abcdefABCDEF.:")] == '\0')
        return error_set(err,
                         "'%s' is an address, and a box reaches hosts only by name; write "
                         "db.example.com:5432, or localhost:PORT for this machine",
                         text);
    return error_set(err,
                     "'%s' is not a host's name; write api.example.com, *.example.com or "
                     "db.example.com:5432, in ASCII (xn--), one to a flag",
                     text);
}

static bool is_loopback_address(struct span text) {
    return span_is(text, "127.0.0.1") || span_is(text, "[::1]") || span_is(text, "::1");
}

/* The colon before the port, or NULL. */
static const char *find_port(const char *text) {
    return is_loopback_address(span_of(text)) ? NULL : strrchr(text, ':');
}

/* Every name under localhost means the box's loopback, so there is one rule for them all. */
static int check_localhost(const struct host_rule *rule, struct error *err) {
    bool is_below = rule->subdomains || text_ends(rule->name, ".localhost");
    if (rule->port == 0)
        return error_set(err, "this machine is allowed one port at a time; write localhost:PORT, "
                              "as in localhost:5432");
    if (is_below)
        return error_set(err, "the names under localhost share its ports; write localhost:%u",
                         rule->port);
    return 0;
}

int host_rule_parse(const char *text, bool may_be_private, struct host_rule *rule,
                    struct error *err) {
    *rule = (struct host_rule){.subdomains = span_starts(span_of(text), "*."),
                               .may_be_private = may_be_private};
    if (strchr(text, '/') != NULL)
        return explain_url(text, err);
    const char *colon = find_port(text);
    struct span name = colon != NULL ? span_between(text, colon) : span_of(text);
    if (is_loopback_address(name))
        name = span_of(HOST_LOCALHOST);
    if (!host_name_read(span_skip(name, rule->subdomains ? 2 : 0), rule->name))
        return explain_name(text, err);
    uint64_t port = 0;
    if (colon != NULL && (!text_to_uint(span_of(colon + 1), UINT16_MAX, &port) || port == 0))
        return error_set(err, "'%s' is not a port; write one from 1 to 65535", colon + 1);
    rule->port = (uint16_t)port;
    if (strcmp(rule->name, HOST_LOCALHOST) == 0 || text_ends(rule->name, ".localhost"))
        return check_localhost(rule, err);
    if (may_be_private && (rule->subdomains || colon == NULL))
        return error_set(err, "a private host needs an exact name and a port, as in %s:%s",
                         rule->name, colon != NULL ? colon + 1 : "443");
    return 0;
}

void host_rule_put(struct buf *out, const struct host_rule *rule) {
    buf_printf(out, "%s%s", rule->subdomains ? "*." : "", rule->name);
    if (rule->port != 0)
        buf_printf(out, ":%u", rule->port);
}

bool host_is_this_machine(const char *name) {
    return strcmp(name, HOST_LOCALHOST) == 0 || strcmp(name, HOST_DOCKER_INTERNAL) == 0 ||
           strcmp(name, HOST_INTERNAL) == 0;
}

/* As a private host, host.docker.internal is whatever the host's resolver says: when mcp-box itself
 * runs in a container, that is another machine. */
bool host_rule_is_localhost(const struct host_rule *rule) {
    if (rule->subdomains)
        return false;
    return strcmp(rule->name, HOST_LOCALHOST) == 0 ||
           (strcmp(rule->name, HOST_DOCKER_INTERNAL) == 0 && !rule->may_be_private);
}

bool host_rule_is_this_machine(const struct host_rule *rule) {
    return host_rule_is_localhost(rule) ||
           (!rule->subdomains && strcmp(rule->name, HOST_INTERNAL) == 0);
}

bool host_rule_matches(const struct host_rule *rule, const char *name) {
    if (host_rule_is_localhost(rule))
        return host_is_this_machine(name);
    if (!rule->subdomains)
        return strcmp(rule->name, name) == 0;
    size_t len = strlen(name);
    size_t rule_len = strlen(rule->name);
    return len > rule_len + 1 && name[len - rule_len - 1] == '.' && text_ends(name, rule->name) &&
           !host_is_this_machine(name);
}

bool host_rule_covers(const struct host_rule *rule, const char *name, uint16_t port) {
    bool has_port = rule->port != 0 ? rule->port == port : port == PORT_HTTP || port == PORT_HTTPS;
    return has_port && host_rule_matches(rule, name);
}

bool host_is_local(const char *name) {
    static const char *const suffixes[] = {".internal", ".local", ".localhost", ".localdomain",
                                           ".home.arpa"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends(name, suffixes[i]))
            return true;
    return strchr(name, '.') == NULL;
}

static size_t count_localhost(const struct host_rules *rules) {
    size_t count = 0;
    for (size_t i = 0; i < rules->len; i++)
        count += host_rule_is_localhost(&rules->items[i]);
    return count;
}

int host_rules_add(struct host_rules *rules, const struct host_rule *rule, struct error *err) {
    if (rules->len == HOST_RULES_MAX)
        return error_set(err, "a box takes at most %d hosts; use *.example.com", HOST_RULES_MAX);
    if (host_rule_is_localhost(rule) && count_localhost(rules) == LOCALHOST_RULES_MAX)
        return error_set(err, "a box takes at most %d ports of localhost", LOCALHOST_RULES_MAX);
    *ARRAY_ADD(rules->items, rules->len) = *rule;
    return 0;
}

void host_rules_free(struct host_rules *rules) {
    free(rules->items);
    *rules = (struct host_rules){0};
}
