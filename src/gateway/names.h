/* What the gateway calls its servers' tools, prompts and resources. */
#pragma once

#include "base/buf.h"
#include "relay/exposed.h"

#define NAMES_LIMIT_MIN 16
#define NAMES_URI_SCHEME "mcp-box://"
#define NAMES_PAGE_SCHEME "ui://" /* a client takes no other for an app's page */
#define NAMES_PAGE_PREFIX NAMES_PAGE_SCHEME "mcp-box/"
#define NAMES_URI_MAX_BYTES (8 * KIB)
#define NAMES_UNKNOWN_FORMAT "no server has '%s'; names here are SERVER" NAMES_SEPARATOR "NAME"

/* Fails for a server whose name would leave it unclear where the prefix ends. */
int names_check_server(const char *server, struct error *err);

/* The limit on names under which they fit every known client, when its entry has this name. */
size_t names_limit_for_entry(const char *entry);

/* Splits at the first separator. False if there is none. */
bool names_split(struct span exposed, struct span *server, struct span *rest);

/* Appends the form of a URI that names its server: ui://mcp-box/SERVER/REST for ui://REST, and
 * mcp-box://SERVER/URI for any other. */
void names_qualify_uri(const char *server, struct span uri, struct buf *out);
/* The reverse: appends the server's own URI. False, with nothing appended, for any other form. */
bool names_split_uri(struct span uri, struct span *server, struct buf *own);

/* Whether some expansion of an RFC 6570 template could be this URI. An expression stands for any
 * text at all. */
bool names_template_fits(struct span template, struct span uri);
