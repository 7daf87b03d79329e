/* Swaps a placeholder for its key in the one place that the spec names, and refuses a credential of
 * the box's own. */
#pragma once

#include "broker/keys.h"
#include "broker/route.h"
#include "http/head.h"

#define CARRIED_KEYS_MAX 8

/* For one request. The owner sets the first two members. */
struct swap {
    struct keys *keys;
    const struct broker_route *route;

    struct carried_key {
        struct key *key;
        size_t renewals; /* of the key, when it was put in */
    } carried[CARRIED_KEYS_MAX];
    size_t carried_count;
};

/* Each appends what is to be sent, or fails with why the request is refused. */
int swap_header(struct swap *swap, struct http_header header, struct buf *value, struct error *err);
int swap_query(struct swap *swap, struct span query, struct buf *out, struct error *err);

/* Whether a header or a parameter has this name to some server: in any case, and with any of "-_."
 * for another. */
bool credential_name_is(struct span text, const char *name);
/* Takes the next field off a query, which some servers also split at ';'. The field has the
 * separator that ends it. `name` is decoded, and ends before any '['. */
bool query_next_field(struct span *rest, struct span *field, struct buf *name);
