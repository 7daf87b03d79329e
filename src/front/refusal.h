/* For a run that cannot start. A client shows its user the answer to its handshake, where it hides
 * our stderr and reports only a closed connection. */
#pragma once

#include "base/error.h"

/* Says why on stderr, and gives the same as the error of each request on stdin, up to `initialize`.
 * It waits a second at most for those, and not at all for a terminal. */
void front_refuse(const struct error *why);
