/* Lets a server of one era ask a client of the other for input. A legacy server asks with a request
 * of its own. A modern one answers a call with input_required, and the client repeats the call with
 * its answers. Between the eras, we play the missing part:
 *  - For a legacy client, a modern server's `inputRequests` become requests, and we repeat the
 *    call with the answers.
 *  - For a modern client, a legacy server's requests become the result of one of its calls. That
 *    call is parked until the client repeats it, with our id for it as the requestState. */
#pragma once

#include "gateway/calls.h"

/* Takes a server's response to a call. Unless it has to be bridged, that finishes the call. */
void bridge_take_response(struct call *call, const struct mcp_message *response);
/* Takes the client's response to a server's request. */
void bridge_take_answer(struct peers *peers, const struct mcp_message *response);
/* Gives a modern client the server's queued requests, or refuses them if no call can take them. */
void bridge_send_queued(struct upstream *server);
/* Takes the request if it is a modern client's repeat of a call to a legacy server. */
bool bridge_resume(struct upstream *server, const struct client_request *request);
/* Ends what waits for a client that will not answer. */
void bridge_tick(struct upstream *server);
