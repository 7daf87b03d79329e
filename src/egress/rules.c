#include "egress/rules.h"

#include <stdio.h>

#include "os/shell_word.h"

/* The box listens on these for every permitted name, so that an attempt is seen and explained.
 * 6379 and 8080 are left out: programs in the box bind those on every address, and would fail. */
static const uint16_t watched_ports[] = {PORT_HTTP, PORT_HTTPS, 22,   587,  993,
                                         1433,      3306,       5432, 27017};

static bool is_web(uint16_t port) {
    return port == PORT_HTTP || port == PORT_HTTPS;
}

enum address_scope rules_judge(const struct spec *spec, const char *name, uint16_t port) {
    if (spec->network != NETWORK_ALLOWLIST && spec->network != NETWORK_PUBLIC)
        return ADDRESS_SCOPE_NONE;
    bool is_open = spec->network == NETWORK_PUBLIC && is_web(port) && !host_is_local(name);
    enum address_scope scope = is_open ? ADDRESS_SCOPE_PUBLIC : ADDRESS_SCOPE_NONE;
    for (size_t i = 0; i < spec->hosts.len; i++) {
        const struct host_rule *rule = &spec->hosts.items[i];
        if (!host_rule_covers(rule, name, port))
            continue;
        if (host_rule_is_this_machine(rule))
            return ADDRESS_SCOPE_LOOPBACK;
        if (rule->may_be_private)
            return ADDRESS_SCOPE_PRIVATE;
        scope = ADDRESS_SCOPE_PUBLIC;
    }
    return scope;
}

bool rules_need_hello(const char *name, uint16_t port) {
    return port == PORT_HTTPS && strcmp(name, HOST_LOCALHOST) != 0;
}

bool rules_is_telemetry(const struct spec *spec, const char *name) {
    for (size_t i = 0; i < spec->telemetry_hosts.len; i++)
        if (host_rule_matches(&spec->telemetry_hosts.items[i], name))
            return true;
    return false;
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

void rules_add_ports(uint16_t rule_port, uint16_t ports[ANSWER_PORTS_MAX], size_t *count) {
    if (rule_port != 0)
        add_port(ports, count, rule_port);
    for (size_t i = 0; i < COUNT_OF(watched_ports); i++)
        add_port(ports, count, watched_ports[i]);
}

size_t rules_ports(const struct spec *spec, const char *name, uint16_t ports[ANSWER_PORTS_MAX]) {
    size_t count = 0;
    if (rules_judge(spec, name, PORT_HTTP) != ADDRESS_SCOPE_NONE) {
        add_port(ports, &count, PORT_HTTP);
        add_port(ports, &count, PORT_HTTPS);
    }
    for (size_t i = 0; i < spec->hosts.len; i++) {
        uint16_t port = spec->hosts.items[i].port;
        if (port != 0 && host_rule_matches(&spec->hosts.items[i], name) &&
            rules_judge(spec, name, port) != ADDRESS_SCOPE_NONE)
            add_port(ports, &count, port);
    }
    if (count > 0)
        rules_add_ports(0, ports, &count);
    return count;
}

struct host_rule rules_suggest(const char *name, uint16_t port, bool is_private) {
    struct host_rule rule = {.may_be_private = is_private};
    snprintf(rule.name, sizeof rule.name, "%s", name);
    if (host_rule_is_localhost(&rule))
        return (struct host_rule){.name = HOST_LOCALHOST, .port = port};
    rule.port = is_private || !is_web(port) ? port : 0;
    return rule;
}

void rules_put_flags(const struct spec *spec, const struct host_rule *wanted, struct buf *out) {
    /* A listed host alone would turn a default of `public` into an allow-list. */
    if (spec->network == NETWORK_PUBLIC && !wanted->may_be_private)
        buf_add_str(out, "--network public ");
    buf_add_str(out, wanted->may_be_private ? "--allow-private-host " : "--allow-host ");
    AUTO_BUF struct buf host = {0};
    host_rule_put(&host, wanted);
    shell_word_put(out, buf_str(&host));
    if (wanted->port == 0 && host_rule_is_this_machine(wanted))
        buf_add_str(out, ":PORT");
}

void rules_explain(const struct spec *spec, const struct host_rule *wanted, struct buf *out) {
    if (spec->is_offline)
        buf_add_str(out, "a policy has turned the network off; drop that policy, and add ");
    else if (wanted->may_be_private)
        buf_add_str(out, "its address is not public; to allow it, add ");
    else if (spec->asks && spec->locked.is_locked)
        buf_add_str(out,
                    "the lock does not permit it, so you were not asked; to allow it, change the "
                    "spec and run `mcp-box lock`: add ");
    else if (spec->network == NETWORK_NONE)
        buf_add_str(out, "the box has no network; to allow it, add ");
    else
        buf_add_str(out, "it is not among the allowed hosts; to allow it, add ");
    rules_put_flags(spec, wanted, out);
}
