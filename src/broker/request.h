/* Judges the head of a box's request, and writes it anew for the origin. */
#pragma once

#include "broker/credential.h"

/* Appends the head to `out`, which may then hold keys. Returns 0, or else the status to refuse the
 * request with, and then `out` is to be dropped. */
int request_rewrite(struct swap *swap, const struct http_head *head, struct buf *out,
                    struct error *err);

bool request_asks_for_websocket(const struct http_head *head);
/* Appends a target without its query's values. */
void request_put_for_log(struct span text, struct buf *out);
/* Whether a header is about one connection, and so is never passed on. */
bool header_is_of_connection(struct span name);
