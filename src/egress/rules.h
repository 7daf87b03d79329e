/* Which names and ports a spec permits. Pure. Names are as host_name_read gives them. */
#pragma once

#include "egress/address.h"
#include "spec/spec.h"
#include "wire/frame.h"

enum address_scope {
    ADDRESS_SCOPE_NONE,
    ADDRESS_SCOPE_PUBLIC,   /* if its address is public */
    ADDRESS_SCOPE_PRIVATE,  /* also if it is private */
    ADDRESS_SCOPE_LOOPBACK, /* it stands for the host's own loopback */
};

enum address_scope rules_judge(const struct spec *spec, const char *name, uint16_t port);

/* Whether the connection has to begin with a TLS hello that names the host. A client of localhost
 * may have dialled an address, and then its hello names nothing. */
bool rules_need_hello(const char *name, uint16_t port);

/* Whether the spec knows the name as one that its server reports to, and works without. */
bool rules_is_telemetry(const struct spec *spec, const char *name);

/* Whether a name with this scope may be connected to at an address of this class. With
 * `trusts_fake_ip`, the user has said that a proxy answers for such addresses. */
bool rules_permit_address(enum address_scope scope, enum address_class class, bool trusts_fake_ip);

/* The ports on which the box should listen for a name: none if no port is permitted. Some common
 * ones that are not permitted are among them, so that an attempt can be seen and explained. */
size_t rules_ports(const struct spec *spec, const char *name, uint16_t ports[ANSWER_PORTS_MAX]);

/* Adds a further rule's port, which is 0 for 80 and 443, and the common ones. */
void rules_add_ports(uint16_t rule_port, uint16_t ports[ANSWER_PORTS_MAX], size_t *count);

/* The rule that would permit this; `port` is 0 if it is not known. */
struct host_rule rules_suggest(const char *name, uint16_t port, bool is_private);

/* Appends the flags that add `wanted` to what the spec permits. */
void rules_put_flags(const struct spec *spec, const struct host_rule *wanted, struct buf *out);
/* Appends why the spec does not permit what `wanted` would, and what changes that. */
void rules_explain(const struct spec *spec, const struct host_rule *wanted, struct buf *out);
