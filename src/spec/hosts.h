/* The names that a box may reach. */
#pragma once

#include "base/buf.h"

#define HOST_NAME_BYTES 254           /* 253 and a NUL */
#define HOST_INTERNAL "host.internal" /* stands for the host's own loopback */
#define HOST_RULES_MAX 1024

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

int host_rules_add(struct host_rules *rules, const struct host_rule *rule, struct error *err);
void host_rules_free(struct host_rules *rules);
