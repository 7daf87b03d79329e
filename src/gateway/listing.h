/* One server's tools, prompts, resources or resource templates, as it last gave them. */
#pragma once

#include "base/json.h"
#include "mcp/methods.h"

struct listed_item {
    char *key; /* its exposed name, or its URI */
    struct span json;
    bool is_repeat; /* an earlier item has the same key */
};

/* {0} is an empty one. */
struct listing {
    struct listed_item *items;
    struct listed_item **by_key;
    size_t len;
    size_t bytes;
};

enum listing_outcome {
    LISTING_ADDED,
    LISTING_MALFORMED, /* so much that a strict client would reject the whole merged list */
    LISTING_FULL,
};

/* Copies an item in. If it is left out, `err` says why. */
enum listing_outcome listing_add(struct listing *listing, enum mcp_list list, const char *server,
                                 size_t name_limit, struct span json, struct error *err);
/* Call it after the last item, and before listing_find. */
void listing_index(struct listing *listing);
const struct listed_item *listing_find(const struct listing *listing, const char *key);
bool listing_equals(const struct listing *a, const struct listing *b);
void listing_free(struct listing *listing);
