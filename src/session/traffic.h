/* Carries bytes between the console and the box: an MCP server's through the relay, a command's
 * untouched. Each direction is slowed to the pace of its reader. */
#pragma once

#include "relay/relay.h"
#include "sandbox/channel.h"
#include "sandbox/plan.h"
#include "session/chatter.h"
#include "session/console.h"

struct traffic {
    const struct plan *plan;
    struct console *console;
    struct channel *channel; /* NULL unless the server runs */
    struct relay relay;
    struct chatter chatter;
    bool input_ended;
    enum side feeding;
    size_t refused_bytes; /* of replies to the client that we made and it has not read */
    /* Called when a reply has gone out or a backlog has drained. */
    void (*progressed)(void *context);
    void *context;
};

/* The caller has set `plan`, `console`, `progressed` and `context`, and opened the console. */
void traffic_init(struct traffic *traffic);
void traffic_connect(struct traffic *traffic, struct channel *channel);

/* For the console's events. */
void traffic_take_input(struct traffic *traffic, struct span bytes);
void traffic_end_input(struct traffic *traffic);
void traffic_resume(struct traffic *traffic);

/* Whether the client still waits for a reply, or the box has yet to take all input. */
bool traffic_is_busy(const struct traffic *traffic);

/* The box has ended; requests that are still open fail for this reason. */
void traffic_disconnect(struct traffic *traffic, const char *why);
void traffic_free(struct traffic *traffic);
