/* The name under which the gateway shows a server's tool or prompt. Tool rules take it too. */
#pragma once

#include "base/span.h"

#define NAMES_SEPARATOR "__"
#define NAMES_MAX_BYTES 64 /* what the model APIs take */

/* SERVER__NAME. If that is over `limit` bytes, or has any but [a-zA-Z0-9_-], what does not fit
 * gives way to a hash of the name. The result depends on the arguments alone, so it is the same in
 * every run. The limit counts as at least exposed_least_limit and at most NAMES_MAX_BYTES. */
void exposed_name(const char *server, struct span name, size_t limit,
                  char exposed[NAMES_MAX_BYTES + 1]);

/* The room that this server's prefix and a hash take, which are never cut. */
size_t exposed_least_limit(const char *server);
