/* What the gateway calls its members' tools, prompts and resources. */
#pragma once

#include "base/buf.h"

#define NAMES_SEPARATOR "__"
#define NAMES_MAX_BYTES 64 /* what the model APIs take */
#define NAMES_URI_SCHEME "mcp-box://"
#define NAMES_URI_MAX_BYTES (8 * KIB)

/* Fails for a server whose name would leave it unclear where the prefix ends. */
int names_check_server(const char *server, struct error *err);

/* SERVER__NAME. If that would not match [a-zA-Z0-9_-]{1,64}, what does not fit gives way to a hash
 * of the name. The result depends on these two alone, so it is the same in every run. */
void names_expose(const char *server, struct span name, char exposed[NAMES_MAX_BYTES + 1]);
/* Splits at the first separator. False if there is none. */
bool names_split(struct span exposed, struct span *server, struct span *rest);
/* Splits mcp-box://SERVER/URI. False for any other URI. */
bool names_split_uri(struct span uri, struct span *server, struct span *rest);

/* Whether some expansion of an RFC 6570 template could be this URI. An expression stands for any
 * text at all. */
bool names_template_fits(struct span template, struct span uri);
