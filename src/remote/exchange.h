/* Sends one message to a remote server, and reads the response to that. */
#pragma once

#include "remote/state.h"

/* Sends the message, or resumes its stream. A failure ends the exchange. */
void exchange_start(struct exchange *exchange);
/* Drops its connection and makes another, if it can go on where it was. */
void exchange_reconnect(struct exchange *exchange);
/* Ends an `initialize` with the refusal that made us try the older transport. */
void exchange_give_up_on_sse(struct exchange *opening);
void exchange_free(struct exchange *exchange);
