/* The names that a box may reach. */
#pragma once

#include "base/buf.h"

#define HOST_NAME_BYTES 254 /* 253 and a NUL */
#define HOST_RULES_MAX 1024
#define LOCALHOST_RULES_MAX 60

#define PORT_HTTP 80
#define PORT_HTTPS 443

/* Names for the host's own loopback. A rule for either of the first two opens that port of the
 * box's loopback, and holds for all three names. A rule for the last holds for that name alone. */
#define HOST_LOCALHOST "localhost"
#define HOST_DOCKER_INTERNAL "host.docker.internal"
#define HOST_INTERNAL "host.internal"

struct host_rule {
    char name[HOST_NAME_BYTES]; /* canonical, and without the "*." */
    bool subdomains;            /* matches those, and not the name itself */
    bool may_be_private;
    uint16_t port; /* 0 for 80 and 443 */
};

struct host_rules {
    struct host_rule *items;
    size_t len;
};

/* Lower case, with no trailing dot. False unless it is a DNS name. What the system's resolver
 * could take for an address, such as 2130706433 or 0x7f.1, is not one. */
bool host_name_read(struct span text, char name[HOST_NAME_BYTES]);

/* Reads HOST[:PORT]. An error shows the right form. */
int host_rule_parse(const char *text, bool may_be_private, struct host_rule *rule,
                    struct error *err);
/* Appends the rule as host_rule_parse reads it. */
void host_rule_put(struct buf *out, const struct host_rule *rule);

/* Whether the rule is for this name, on whichever port. */
bool host_rule_matches(const struct host_rule *rule, const char *name);
/* The same, on this port. */
bool host_rule_covers(const struct host_rule *rule, const char *name, uint16_t port);
bool host_is_this_machine(const char *name);
/* Local names are never public. They go by their spelling, since behind an upstream proxy we never
 * see an address. */
bool host_is_local(const char *name);
/* Whether the rule makes its port of the box's loopback lead to the host's. */
bool host_rule_is_localhost(const struct host_rule *rule);
/* Whether the rule leads to the host's loopback, by any name. */
bool host_rule_is_this_machine(const struct host_rule *rule);

int host_rules_add(struct host_rules *rules, const struct host_rule *rule, struct error *err);
void host_rules_free(struct host_rules *rules);
