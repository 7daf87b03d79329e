/* How libcurl gets to a host for us: through which proxy, to which addresses, trusting whom. */
#pragma once

#include <curl/curl.h>

#include "remote/zone.h"

/* Returns a stream socket that leads to the server and that the caller then owns, or -1. */
typedef int socket_opener(void *context);

/* Set the first three members, and leave the rest {0}. */
struct route {
    unsigned zones;             /* that may be connected to */
    socket_opener *open_socket; /* if set, it replaces the network, the proxy and all checks */
    void *context;

    bool trusts_fake_ip;
    struct buf certificates;
};

/* What became of one request's connections. */
struct route_use {
    struct route *route;
    unsigned zones;
    bool uses_proxy;
    bool has_tried; /* an address that passed the check */
    bool has_refused;
    enum zone refused;
};

/* Sets the handle's URL and connection options. `use` has to outlive the handle. */
int route_apply(struct route *route, const struct url *url, CURL *curl, struct route_use *use,
                struct error *err);
/* Says why a request has failed. The kind is ERROR_UNAVAILABLE if trying again could help. */
void route_explain(const struct route_use *use, const struct url *url, CURL *curl, CURLcode code,
                   struct error *err);
/* The zone of the address that libcurl says it is connected to. A proxy counts as public. */
enum zone route_zone_of_peer(const struct route_use *use, const char *address);
void route_free(struct route *route);
