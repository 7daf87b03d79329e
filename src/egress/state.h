/* What the files of egress/ share with each other and with their owner. */
#pragma once

#include <netinet/in.h>

#include "box/channel.h"
#include "egress/unlisted.h"

/* A refusal, or a connection that is about to be made or has ended. */
struct attempt {
    char name[HOST_NAME_BYTES];
    uint16_t port;                  /* 0 for a look-up */
    char address[INET6_ADDRSTRLEN]; /* empty if it got no further than its name */
    bool is_refusal;
    bool is_beginning;
    bool is_inbound;        /* to this port of the box; `sent` is still what the box sent */
    bool found_no_listener; /* on that port */
    bool used_proxy;
    const char *broker_verdict; /* the words before the name, if the trouble is the broker's */
    bool is_telemetry;          /* a refusal that nobody needs to hear of */
    struct host_rule rule;      /* that permits it, or would; the name is empty if none could */
    uint64_t sent;
    uint64_t received;
    uint64_t ms;
    char trouble[768]; /* why it was refused, or failed; empty if neither */
};

struct broker;
struct broker_request;
struct connection;
struct job;
struct renewal;

/* The owner sets the members up to `context`; the rest start as 0. */
struct egress {
    uv_loop_t *loop;
    struct channel *channel;
    const struct spec *spec;
    uint16_t named_port; /* see localhost_port_in_settings */
    struct unlisted_hosts unlisted;
    void (*report)(void *context, const struct attempt *attempt);
    struct broker *broker; /* may be NULL, and then the next three are not used */
    bool may_run_commands; /* of secrets; not once the box may have changed what they run */
    int (*record_request)(void *context, const struct broker_request *request, struct error *err);
    void (*warn)(void *context, const char *text);
    void *context;
    struct connection *connections[CONNECTION_STREAMS];
    struct job *queries[LOOKUPS_MAX];
    struct renewal *renewals;
    /* Goes on with the requests that waited for a key. connection.c sets it, for renewal.c. */
    void (*resume)(struct egress *egress);
};
