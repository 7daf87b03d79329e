/* The network that a server needs beyond its profile's, going by its entry. */
#pragma once

#include "adopt/start.h"

/* Adds the hosts that the entry names to the plan's options, and --ask if there is no profile.
 * `spec` is what the server would have without those. Fails if a box cannot reach one of them. */
int network_use_add(struct adopt_plan *plan, const struct start *start, const struct spec *spec,
                    struct error *err);
