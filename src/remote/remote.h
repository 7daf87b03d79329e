/* An MCP server at a URL, as a sink of messages. It speaks Streamable HTTP in the era of each
 * message, and falls back on the older SSE transport. It resumes broken streams and renews a
 * session that has expired, but never repeats a request that the server may have acted on. */
#pragma once

#include "remote/options.h"

struct remote;

/* Copies the options. It connects to nothing until it is sent a message. */
struct remote *remote_open(const struct remote_options *options, struct error *err);

/* Takes a readable message of the client's. */
void remote_send(struct remote *remote, const struct mcp_message *message);
/* The bytes of the messages that wait for their turn. */
size_t remote_backlog(const struct remote *remote);
/* Whether a notification or a response has yet to be delivered. */
bool remote_is_sending(const struct remote *remote);
/* While it is off, the server's responses are not read. It starts on. */
void remote_set_reading(struct remote *remote, bool reading);
/* For a server that has just ended: passes on what has arrived from it and has not been read.
 * Events other than `changed` come from within this call. */
void remote_read_rest(struct remote *remote);
/* Looks again at what waits. */
void remote_wake(struct remote *remote);

/* Drops all that is open. No event follows, and `auth` is not used again. With `ends_session` it
 * tells the server so, which keeps the loop running for at most a second; open_socket may be called
 * until then. It frees itself. Takes NULL. */
void remote_close(struct remote *remote, bool ends_session);
