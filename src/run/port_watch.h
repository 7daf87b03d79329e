/* Which ports the programs in a box listen on, as its init last reported. */
#pragma once

#include "box/channel.h"
#include "spec/spec.h"

/* How long a server may listen on some port, and not answer where it should, before it is stopped.
 */
#define WRONG_PORT_LIMIT_MS 10000

/* {0} knows of none. */
struct port_watch {
    bool is_asking;
    bool has_unread_input; /* on the server's stdin */
    uint16_t ports[LISTENING_PORTS_MAX];
    size_t count;
    int64_t listening_since; /* a time of clock_ms's, while there are any */
};

/* Asks the init, unless its last answer is still to come. */
void port_watch_ask(struct port_watch *watch, struct channel *channel);
/* Takes a FRAME_PORTS, and leaves out the ports that lead to the host. -1 if it breaks the rules.
 */
int port_watch_take(struct port_watch *watch, const struct spec *spec, struct span payload,
                    struct error *err);
bool port_watch_has(const struct port_watch *watch, uint16_t port);
/* A port that nobody has asked for, or 0. */
uint16_t port_watch_first_unpublished(const struct port_watch *watch, const struct spec *spec);
/* How long something has been listening; 0 if nothing is. */
int64_t port_watch_listening_ms(const struct port_watch *watch);
