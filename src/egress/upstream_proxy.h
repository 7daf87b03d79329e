/* The host's own upstream proxy. */
#pragma once

#include "base/span.h"

/* The proxy's URL from the environment, borrowed, or NULL to connect directly. */
const char *upstream_proxy_for(const char *name, uint16_t port);

/* Whether a NO_PROXY list covers this: "*", or a domain with its subdomains, on one port or all. */
bool upstream_is_bypassed(const char *list, const char *name, uint16_t port);
