/* What the text of a failure says about the network. Case does not matter. Pure. */
#pragma once

#include "base/span.h"

/* Whether it reads like a look-up or a connection to another host that failed, or gives no reason
 * at all. */
bool symptom_is_of_network(struct span text);
/* Whether it says that a port was closed. */
bool symptom_is_closed_port(struct span text);
/* The port of localhost that it says so of, or 0. */
uint16_t symptom_closed_localhost_port(struct span text);
/* Whether it says that a connection failed, but neither why nor to where. */
bool symptom_is_bare(struct span text);
/* Whether it has this whole name, which is in lower case. */
bool symptom_names_host(struct span text, const char *name);
