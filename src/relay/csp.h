/* An MCP App is a web page that a server gives the client to show. It runs outside the box, under a
 * Content Security Policy that the client builds from the origins in the server's own `_meta`.
 * This cuts those down to what the box itself may reach. Pure. */
#pragma once

#include "base/splice.h"
#include "spec/spec.h"

/* `value` is a result, or a tool's definition, in the splice's original. For the first few origins
 * that are cut, it adds a line to `warnings`, which may be NULL. They are not redacted.
 * `known_string` is for json_knowing, and may be SPAN_NONE. */
void csp_narrow(const struct spec *spec, struct splice *splice, struct span value,
                struct span known_string, struct strv *warnings);
