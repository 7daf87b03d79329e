#include "egress/rules.h"

#include <stdio.h>

#include "base/text.h"
#include "os/shell_word.h"

/* The box listens on these for every permitted name, so that an attempt is seen and explained.
 * 6379 and 8080 are left out: programs in the box bind those on every address, and would fail. */
static const uint16_t watched_ports[] = {PORT_HTTP, PORT_HTTPS, 22,   587,  993,
                                         1433,      3306,       5432, 27017};

static bool is_web(uint16_t port) {
    return port == PORT_HTTP || port == PORT_HTTPS;
}

static bool matches_name(const struct host_rule *rule, const char *name) {
    if (!rule->subdomains)
        return strcmp(rule->name, name) == 0;
    size_t len = strlen(name);
    size_t rule_len = strlen(rule->name);
    return len > rule_len + 1 && name[len - rule_len - 1] == '.' && text_ends(name, rule->name) &&
           strcmp(name, HOST_INTERNAL) != 0;
}

/* Local names are never public. They go by their spelling, since behind an upstream proxy we never
 * see an address. */
static bool is_local_name(const char *name) {
    static const char *const suffixes[] = {".internal", ".local", ".localhost", ".localdomain",
                                           ".home.arpa"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends(name, suffixes[i]))
            return true;
    return strchr(name, '.') == NULL;
}

enum address_scope rules_judge(const struct spec *spec, const char *name, uint16_t port) {
    if (spec->network != NETWORK_ALLOWLIST && spec->network != NETWORK_PUBLIC)
        return ADDRESS_SCOPE_NONE;
    bool is_open = spec->network == NETWORK_PUBLIC && is_web(port) && !is_local_name(name);
    enum address_scope scope = is_open ? ADDRESS_SCOPE_PUBLIC : ADDRESS_SCOPE_NONE;
    for (size_t i = 0; i < spec->hosts.len; i++) {
        const struct host_rule *rule = &spec->hosts.items[i];
        if (!matches_name(rule, name) || (rule->port != 0 ? rule->port != port : !is_web(port)))
            continue;
        if (strcmp(name, HOST_INTERNAL) == 0)
            return ADDRESS_SCOPE_LOOPBACK;
        if (rule->may_be_private)
            return ADDRESS_SCOPE_PRIVATE;
        scope = ADDRESS_SCOPE_PUBLIC;
    }
    return scope;
}

bool rules_permit_address(enum address_scope scope, enum address_class class, bool trusts_fake_ip) {
    if (scope == ADDRESS_SCOPE_NONE || class == ADDRESS_FORBIDDEN)
        return false;
    if (class == ADDRESS_PUBLIC || (class == ADDRESS_FAKE_IP && trusts_fake_ip))
        return true;
    return scope != ADDRESS_SCOPE_PUBLIC;
}

static void add_port(uint16_t ports[ANSWER_PORTS_MAX], size_t *count, uint16_t port) {
    for (size_t i = 0; i < *count; i++)
        if (ports[i] == port)
            return;
    if (*count < ANSWER_PORTS_MAX)
        ports[(*count)++] = port;
}

size_t rules_ports(const struct spec *spec, const char *name, uint16_t ports[ANSWER_PORTS_MAX]) {
    size_t count = 0;
    if (rules_judge(spec, name, PORT_HTTP) != ADDRESS_SCOPE_NONE) {
        add_port(ports, &count, PORT_HTTP);
        add_port(ports, &count, PORT_HTTPS);
    }
    for (size_t i = 0; i < spec->hosts.len; i++) {
        uint16_t port = spec->hosts.items[i].port;
        if (port != 0 && matches_name(&spec->hosts.items[i], name) &&
            rules_judge(spec, name, port) != ADDRESS_SCOPE_NONE)
            add_port(ports, &count, port);
    }
    for (size_t i = 0; count > 0 && i < COUNT_OF(watched_ports); i++)
        add_port(ports, &count, watched_ports[i]);
    return count;
}

struct host_rule rules_suggest(const char *name, uint16_t port, bool is_private) {
    struct host_rule rule = {.may_be_private = is_private,
                             .port = is_private || !is_web(port) ? port : 0};
    snprintf(rule.name, sizeof rule.name, "%s", name);
    return rule;
}

void rules_explain(const struct spec *spec, const struct host_rule *wanted, struct buf *out) {
    if (spec->is_offline) {
        buf_add_str(out, "a policy has turned the network off; drop that policy, and add ");
    } else if (wanted->may_be_private) {
        buf_add_str(out, "its address is not public; to allow it, add ");
    } else {
        buf_add_str(out, spec->network == NETWORK_NONE ? "the box has no network"
                                                       : "it is not among the allowed hosts");
        /* A listed host alone would turn a default of `public` into an allow-list. */
        buf_printf(out, "; to allow it, add %s",
                   spec->network == NETWORK_PUBLIC ? "--network public " : "");
    }
    buf_add_str(out, wanted->may_be_private ? "--allow-private-host " : "--allow-host ");
    AUTO_BUF struct buf host = {0};
    host_rule_put(&host, wanted);
    shell_word_put(out, buf_str(&host));
    if (wanted->port == 0 && strcmp(wanted->name, HOST_INTERNAL) == 0)
        buf_add_str(out, ":PORT");
}
