/* A descriptor on the event loop: a socket, pipe, terminal or plain file, read and written with
 * back-pressure. Events come only from the loop, never from within a call to the port. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/span.h"

struct port;

/* Any may be NULL. A handler may close the port. */
struct port_events {
    void (*data)(void *context, struct span bytes);
    void (*ended)(void *context, int cause);  /* no more to read; `cause` is 0 or an errno */
    void (*drained)(void *context);           /* a backlog has all been written */
    void (*broken)(void *context, int cause); /* a write failed; later ones are dropped */
};

/* Takes over `fd`, also on failure. Reading starts off. */
struct port *port_open(uv_loop_t *loop, int fd, const struct port_events *events, void *context,
                       struct error *err);
void port_set_reading(struct port *port, bool reading);
/* Writes both parts now, and keeps what does not fit. The caller bounds the backlog. */
void port_write(struct port *port, struct span first, struct span second);
/* Breaks the port as if a write had failed with this errno. */
void port_fail(struct port *port, int cause);
size_t port_backlog(const struct port *port);
/* While on, the backlog's memory is wiped when it is given up. */
void port_set_secret(struct port *port, bool secret);
int port_fd(const struct port *port);
/* Drops the backlog. No event follows. Takes NULL. */
void port_close(struct port *port);
