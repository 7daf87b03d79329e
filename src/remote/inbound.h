/* The messages that a remote server sends, on whichever stream they come. */
#pragma once

#include "remote/state.h"

/* Takes the JSON of a response's body or of an event, and changes it. `from` is the exchange whose
 * stream it came on, or NULL for the listener's. */
void inbound_take_json(struct remote *remote, struct exchange *from, struct buf *json);
/* Answers a request with this JSON-RPC error of the server's. */
void inbound_take_error(struct exchange *exchange, struct span error);
/* The JSON-RPC error in a response's body, or SPAN_NONE. */
struct span inbound_find_error(struct buf *body);
/* The error for a message that is over the limit. */
int inbound_refuse_size(struct error *err);
