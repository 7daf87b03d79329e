/* The init's end of the host's private socket (see launcher/direct_socket.h). */
#pragma once

#include "init/channel.h"

/* Answers a FRAME_OFFER. If the socket can be reached, the channel goes over it from then on. */
void direct_socket_take_offer(struct init_channel *channel, struct span token);
