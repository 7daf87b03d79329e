#include "spec/grant.h"

#include "base/text.h"
#include "spec/broker_rules.h"

struct grant *grants_add(struct grants *grants, enum grant_kind kind, struct span subject,
                         struct span target) {
    struct grant *grant = ARRAY_ADD(grants->items, grants->len);
    *grant =
        (struct grant){.kind = kind, .subject = text_copy(subject), .target = text_copy(target)};
    return grant;
}

void grants_free(struct grants *grants) {
    for (size_t i = 0; i < grants->len; i++) {
        free(grants->items[i].subject);
        free(grants->items[i].target);
    }
    free(grants->items);
    *grants = (struct grants){0};
}

/* Neither mode reaches the host's loopback, and public has only ports 80 and 443. */
static bool network_reaches(enum network network, const struct host_rule *host) {
    if (host_rule_is_this_machine(host))
        return false;
    return network == NETWORK_BRIDGE ||
           (network == NETWORK_PUBLIC && host->port == 0 && !host->may_be_private);
}

static bool is_same_thing(const struct grant *a, const struct grant *b) {
    return a->kind == b->kind && strcmp(a->subject, b->subject) == 0 &&
           strcmp(a->target, b->target) == 0 && a->secret_from == b->secret_from &&
           a->host.may_be_private == b->host.may_be_private;
}

static bool covers(const struct grant *held, const struct grant *wanted) {
    if (held->kind == GRANT_NETWORK && wanted->kind == GRANT_HOST)
        return network_reaches(held->network, &wanted->host);
    if (held->kind == GRANT_UNPROTECT_ALL && wanted->kind == GRANT_UNPROTECT)
        return true;
    if (held->is_limited && !wanted->is_limited)
        return false;
    bool has_access = held->writes || !wanted->writes;
    bool has_network = held->network == wanted->network || held->network == NETWORK_BRIDGE;
    bool has_room = held->limit == 0 || (wanted->limit != 0 && wanted->limit <= held->limit);
    return is_same_thing(held, wanted) && has_access && has_network && has_room;
}

bool grants_cover(const struct grants *held, const struct grant *wanted) {
    for (size_t i = 0; i < held->len; i++)
        if (covers(&held->items[i], wanted))
            return true;
    return false;
}

bool grants_escape_rules(const struct grants *wanted, const struct grant *held) {
    const struct host_rule *host = &held->host;
    if (held->kind != GRANT_HOST || !held->is_limited)
        return false;
    /* No rule can name the label "*", so only a wildcard governs that. */
    AUTO_FREE char *name = text_format("%s%s", host->subdomains ? "*." : "", host->name);
    bool is_reached = false;
    for (size_t i = 0; i < wanted->len; i++) {
        const struct grant *at = &wanted->items[i];
        bool is_host = at->kind == GRANT_HOST && broker_host_governs(&at->host, name, host->port);
        bool is_public = at->kind == GRANT_NETWORK && at->network == NETWORK_PUBLIC;
        if (is_host && at->is_limited)
            return false;
        is_reached |= is_host || (is_public && !host_is_local(name) &&
                                  broker_host_governs(host, name, PORT_HTTPS));
    }
    return is_reached;
}
