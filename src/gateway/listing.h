/* One member's tools, prompts, resources or resource templates, as it last gave them. */
#pragma once

#include "base/json.h"

enum list_kind {
    LIST_TOOLS,
    LIST_PROMPTS,
    LIST_RESOURCES,
    LIST_TEMPLATES,
    LIST_KINDS,
};

struct list_type {
    const char *method;
    const char *array;      /* the result's member that holds the items */
    const char *uri;        /* an item's member that identifies it; NULL where its name does */
    const char *capability; /* without which a server has none */
    const char *changed;    /* the notification */
    const char *filter;     /* asks for that notification in subscriptions/listen */
    size_t max_items;
};

extern const struct list_type list_types[LIST_KINDS];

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

/* Copies an item in. Returns 0; or, with `err` filled in, 1 if it is left out for being so
 * malformed that a strict client would reject the whole merged list, and -1 if there is no room. */
int listing_add(struct listing *listing, enum list_kind kind, const char *server, size_t name_limit,
                struct span json, struct error *err);
/* Call it after the last item, and before listing_find. */
int listing_index(struct listing *listing, struct error *err);
const struct listed_item *listing_find(const struct listing *listing, const char *key);
bool listing_equals(const struct listing *a, const struct listing *b);
void listing_free(struct listing *listing);
