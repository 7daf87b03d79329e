/* A server's earlier answers on disk: a folder for each spec, and a file for each answer. Files are
 * replaced in one step, so any number of runs can share them. */
#pragma once

#include "lazy/cache_key.h"
#include "spec/spec.h"

#define CACHE_MAX_AGE_S ((int64_t)7 * 24 * 3600) /* since a running server last gave the answer */

struct cache {
    struct cache_ops ops;
    char *folder;    /* NULL if there is nowhere to keep any */
    char image[128]; /* the ID that answers have to come from; "" for any. The owner sets it */
};

/* It must stay where it is until cache_close. It keeps nothing until it follows a spec. */
void cache_open(struct cache *cache);
/* Moves on to the folder of this spec. Touches no file of the cache. */
void cache_follow(struct cache *cache, const struct spec *spec);
bool cache_has_any(const struct cache *cache);
void cache_close(struct cache *cache);

/* Removes the folders whose answers are all too old to be used, and appends their names. */
int cache_prune(bool is_dry_run, struct strv *names, struct error *err);
