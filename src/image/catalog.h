/* The engine's images, for the verbs that list and remove ours. */
#pragma once

#include "engine/engine.h"

struct listed_image {
    char *id;
    struct strv tags;   /* only ours */
    cJSON *metadata;    /* see metadata.h; NULL if it has none */
    uint64_t bytes;     /* with all that is beneath it */
    uint64_t own_bytes; /* without its parent, where the engine names one */
    int64_t created_s;
};

/* Start with {0}. */
struct catalog {
    struct listed_image *items;
    size_t len;
};

#define AUTO_CATALOG AUTO(catalog_free)

int catalog_read(const struct engine *engine, struct catalog *catalog, struct error *err);
void catalog_free(struct catalog *catalog);

/* Removes a tag or an ID, never by force, and adds to *freed_bytes about how much went with it.
 * Returns 1, 0 if it had gone already or something still needs it, or -1. */
int catalog_remove(const struct engine *engine, const struct catalog *catalog, const char *name,
                   uint64_t *freed_bytes, struct error *err);

/* Whether a server's image lies on the addition with this tag (see additions.h). */
bool catalog_needs_addition(const struct catalog *catalog, const char *tag);
/* Whether the tag is that of an addition. */
bool catalog_is_addition(const char *tag);
