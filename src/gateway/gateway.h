/* Presents several MCP servers to one client as a single server. Either side may be of either
 * protocol era. It does no I/O and reads no clock: messages go in, and come out through sinks.
 * Nothing that a server says is trusted.
 *
 * Each of its modules uses only those on later lines:
 *   gateway                          takes every event, and hands it to the module that it concerns
 *   router                           the client's requests: a table of methods, and their waits
 *   bridge, subscriptions, lists     input across eras; news of changes; fetching and merging
 *   calls                            requests that have gone to a server
 *   apps, server_requests            MCP Apps; what servers ask of the client
 *   uris                             whose a resource is
 *   upstream                         the servers, with the gateway as their client
 *   downstream, supervisor, listing  the client; restarts and hangs; the items of one list
 *   names, send                      helpers with no state */
#pragma once

#include "gateway/options.h"

struct gateway;

/* Servers start at the first tick. NULL on failure. */
struct gateway *gateway_new(const struct gateway_options *options, struct error *err);
/* Only after gateway_close, or before any other call. */
void gateway_free(struct gateway *gateway);

/* The message may be an unreadable one. */
void gateway_from_client(struct gateway *gateway, const struct mcp_message *message);
void gateway_from_server(struct gateway *gateway, size_t index, const struct mcp_message *message);
/* Call it a few times a second, and when the client's backlog has drained. */
void gateway_tick(struct gateway *gateway);
void gateway_server_ended(struct gateway *gateway, size_t index, const char *why);
/* Has the next tick start the servers that are down, however often they have failed. */
void gateway_try_again(struct gateway *gateway);
/* The client will say no more, though it may still read. */
void gateway_input_ended(struct gateway *gateway);

/* Whether the client still waits for an answer. Subscriptions do not count. */
bool gateway_owes_answers(const struct gateway *gateway);
/* Fails the client's open requests and stops every server, for good. */
void gateway_close(struct gateway *gateway, const char *why);
