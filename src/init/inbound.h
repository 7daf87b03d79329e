/* The ways into a box: connections that the host makes to ports of the box's loopback. */
#pragma once

#include "init/channel.h"

/* Takes a FRAME_DIAL. It tries 127.0.0.1, and then ::1. */
void inbound_dial(struct init_channel *channel, const struct frame *frame);

/* Answers a FRAME_LIST_PORTS. */
void inbound_list_ports(struct init_channel *channel);

/* The port in a line of /proc/net/tcp or tcp6, if the line is of a listener that is not a permitted
 * name's; otherwise 0. Pure. */
uint16_t inbound_listening_port(struct span line);
