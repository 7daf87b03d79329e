/* Resolves a permitted name and connects to it, directly or through the upstream proxy. Each
 * address is checked as the socket for it is made, so a name that changes its answer gains nothing.
 */
#pragma once

#include <netinet/in.h>
#include <uv.h>

#include "egress/address.h"
#include "egress/rules.h"

struct dial;

struct dial_result {
    int fd;                         /* connected, and the handler's; or -1 */
    char address[INET6_ADDRSTRLEN]; /* that was connected to, or last tried or refused */
    bool used_proxy;
    enum address_class refused; /* ADDRESS_PUBLIC unless the only addresses were refused ones */
    struct error failure;
};

typedef void (*dial_handler)(void *context, const struct dial_result *result);

/* The handler is called once, from the loop, and the dial is then gone. NULL on failure. */
struct dial *dial_start(uv_loop_t *loop, const char *name, uint16_t port, enum address_scope scope,
                        dial_handler handler, void *context, struct error *err);
/* The handler will not be called. Takes NULL. */
void dial_cancel(struct dial *dial);
