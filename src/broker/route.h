/* Where one of a box's connections leads, and what the spec says about requests on it. Pure. */
#pragma once

#include "spec/spec.h"

struct broker_route {
    char name[HOST_NAME_BYTES];
    uint16_t port;
    bool is_local; /* this machine, or a private host on a port that was named */
    bool is_tls;
};

/* Whether a key may be sent to this site, so that its replies are masked. */
bool route_has_keys(const struct spec *spec, const char *name, uint16_t port);
/* Whether only listed requests may be sent. */
bool route_has_rules(const struct spec *spec, const char *name, uint16_t port);

/* Whether HOST, as a TLS hello or a Host header has it, is the route's. */
bool route_has_name(const struct broker_route *route, struct span host);
