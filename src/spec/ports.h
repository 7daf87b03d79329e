/* The ports of a box that the host connects to: published ones, and a server's own for HTTP. */
#pragma once

#include "base/buf.h"

#define PUBLISHED_PORTS_MAX 32

struct published_port {
    uint16_t host_port; /* on the host's loopback */
    uint16_t box_port;
};

/* {0} is an empty list. */
struct published_ports {
    struct published_port items[PUBLISHED_PORTS_MAX];
    size_t len;
};

/* Adds [HOST_PORT:]PORT, unless it is there already. An error shows the right form. */
int published_ports_add(struct published_ports *ports, const char *text, struct error *err);
bool published_ports_have(const struct published_ports *ports, uint16_t box_port);

#define SERVER_HTTP_PATH_BYTES 512

struct server_http {
    uint16_t port; /* 0 for a server that speaks stdio */
    char path[SERVER_HTTP_PATH_BYTES];
};

/* Reads PORT[/PATH]. The path is /mcp by default. An error shows the right form. */
int server_http_parse(const char *text, struct server_http *http, struct error *err);
