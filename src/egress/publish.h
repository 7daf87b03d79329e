/* Listeners on the host's loopback, whose connections go to ports of a box. They outlast a
 * container that is replaced: connections then wait in the kernel's queue. */
#pragma once

#include "egress/egress.h"
#include "spec/ports.h"

struct publisher;

/* Listens on 127.0.0.1, and on ::1 if the host has that. NULL if a port cannot be had. */
struct publisher *publisher_open(uv_loop_t *loop, const struct published_ports *ports,
                                 struct error *err);
/* Takes connections for this egress from now on, or with NULL leaves them waiting. It pauses by
 * itself when the box has many, so call it again now and then. Takes a NULL publisher. */
void publisher_serve(struct publisher *publisher, struct egress *egress);
/* Takes NULL. */
void publisher_close(struct publisher *publisher);
