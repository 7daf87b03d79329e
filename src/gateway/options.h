/* What the owner of a gateway gives it. */
#pragma once

#include "base/strv.h"
#include "mcp/message.h"

#define GATEWAY_SERVERS_MAX 100 /* two descriptors each, and macOS gives a process 256 */
/* A client with this much unread is behind. The owner stops reading the servers meanwhile. */
#define GATEWAY_BACKLOG_HIGH_BYTES (256 * KIB)

/* `server` is an index into the names. No hook or sink may call the gateway. */
struct gateway_hooks {
    /* Unless it fails, gateway_server_ended has to follow one day. */
    int (*start)(void *context, size_t server, struct error *err);
    void (*stop)(void *context, size_t server);
    void (*notice)(void *context, const char *text); /* for a person; it may quote a server */
    int64_t (*now_ms)(void *context);
};

/* How long one slow server can hold back an answer that all have a part in, and when silence
 * counts as a hang. */
struct gateway_waits {
    int64_t probe_ms;     /* server/discover, from the client's first request */
    int64_t handshake_ms; /* initialize, from the same */
    int64_t start_ms;     /* lists and resource look-ups, from the same */
    int64_t list_ms;      /* a running server's list, from when it was asked for */
    int64_t hang_ms;      /* 0: never */
};

/* What it points to has to outlast the gateway. Every sink needs its `backlog`. */
struct gateway_options {
    const struct strv *names;       /* of the servers */
    const struct mcp_sink *servers; /* one for each name */
    struct mcp_sink client;
    size_t name_limit; /* as in exposed_name */
    struct gateway_waits waits;
    const struct gateway_hooks *hooks;
    void *context;
};
