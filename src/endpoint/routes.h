/* What the endpoint does with each HTTP request: whom it lets in, and which session gets it. */
#pragma once

#include "endpoint/sessions.h"
#include "http/server.h"

struct routes {
    const struct endpoint_options *options;
    const struct callers *callers;
    struct sessions *sessions;
    const struct http_server *server;
};

/* Fills in the service's events, and its limit on a body. */
void routes_serve(struct routes *routes, struct http_service *service);
