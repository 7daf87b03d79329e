/* The only way out of a box that has no network: the host's end of its look-ups and connections.
 * Each is decided here afresh, whatever the init claims to have been told before. */
#pragma once

#include "egress/state.h"

/* Takes a FRAME_LOOKUP, FRAME_CONNECT or FRAME_CLOSE. -1 if the frame breaks the rules. */
int egress_take_frame(struct egress *egress, const struct frame *frame, struct error *err);

/* Ends and reports every connection. Call it before the channel closes. */
void egress_close(struct egress *egress);
