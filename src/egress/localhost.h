/* Finds where a text names a port of localhost. A connection to a closed port of the box's loopback
 * never reaches the init, so a program's own words are all that shows it. Pure. */
#pragma once

#include "secret/secrets.h"
#include "spec/spec.h"

/* Takes the next mention off `rest`, in the forms of URLs and of the usual error messages:
 * "localhost:5432", "127.0.0.1 port 5432", "('::1', 5432)". Returns its port, or 0 at the end. */
uint16_t localhost_next_port(struct span *rest);

/* Whether that port of the box's loopback is one that the spec has a use for. */
bool localhost_port_is_known(const struct spec *spec, uint16_t port);

/* The first other port that the server's arguments, variables or secrets name; or 0. */
uint16_t localhost_port_in_settings(const struct spec *spec, const struct secrets *secrets);
