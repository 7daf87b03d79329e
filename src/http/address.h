/* The address that a server listens on. */
#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/error.h"

struct http_address {
    struct sockaddr_storage socket;
    socklen_t socket_len;
    char host[INET6_ADDRSTRLEN + 2]; /* as a URL has it: an IPv6 address is in brackets */
    uint16_t port;
    bool is_loopback;
    bool is_any; /* 0.0.0.0 or [::] */
};

/* Reads [HOST:]PORT, where HOST is `localhost` or an IP address. Without one it is 127.0.0.1. */
int http_address_parse(const char *text, struct http_address *address, struct error *err);
/* Reads a HOST alone. False for any other name: none is looked up. */
bool http_address_of(struct span host, uint16_t port, struct http_address *address);
/* Takes HOST off HOST[:PORT], as a URL or a Host header has it. False if PORT is malformed. */
bool http_host_of(struct span authority, struct span *host);

/* Returns a listening socket that does not block, or -1. Port 0 becomes the one that was free. With
 * a NULL `err`, errno has the cause. */
int http_listen(struct http_address *address, struct error *err);
