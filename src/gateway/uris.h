/* Decides which server a resource belongs to. URIs turn up in texts that we cannot rewrite, so they
 * stay as they are wherever that is safe. One that two servers lay claim to is qualified with the
 * server's name for both, so neither can take over the other's. Each `uri` is a JSON string. */
#pragma once

#include "base/splice.h"
#include "gateway/upstream.h"

/* Appends a server's URI as the client is to see it. */
void uris_put(struct buf *out, struct upstream *server, struct span uri, bool must_qualify);
/* The same for the page that a tool names. A client keeps pages by their URIs, so those are always
 * qualified. */
void uris_put_page(struct buf *out, struct upstream *server, struct span uri);
/* Applies uris_put within an array of content blocks, of a prompt's messages, or of the contents of
 * a resource. The array lies in the splice's original. */
void uris_edit_items(struct splice *splice, struct upstream *server, struct span array,
                     bool must_qualify);

/* The server that a client's URI leads to; NULL on failure. */
struct upstream *uris_find_server(const struct peers *peers, struct span uri, struct error *err);
/* Appends a client's URI, decoded, as its server knows it. Returns whether it was qualified. */
bool uris_unqualify(struct span uri, struct buf *out);
