/* The only way in or out of a box that has no network: the host's end of its look-ups and
 * connections. Each is decided here afresh, whatever the init claims to have been told before. */
#pragma once

#include "egress/state.h"

/* Takes a FRAME_LOOKUP, FRAME_QUERY, FRAME_CONNECT or FRAME_CLOSE. -1 if the frame breaks the
 * rules. */
int egress_take_frame(struct egress *egress, const struct frame *frame, struct error *err);

/* Has `unlisted` judge again the connections that wait for it, or that depend on it. */
void egress_review(struct egress *egress);

/* Joins a connected socket, which it takes over, to a port of the box's loopback. If there is no
 * room, the socket is closed. */
void egress_open_inbound(struct egress *egress, int fd, uint16_t port);
/* How many more of those there can be now. */
size_t egress_inbound_room(const struct egress *egress);

/* Ends and reports every connection. Call it before the channel closes. */
void egress_close(struct egress *egress);
