#include "os/lstat_cache.h"

#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"

#define SLOTS 251 /* a path has one, and takes it from whichever path had it */

struct lstat_slot {
    char *path;
    int result;
    struct stat status;
};

int lstat_cached(struct lstat_cache *cache, const char *path, struct stat *status) {
    if (cache == NULL)
        return lstat(path, status);
    if (cache->slots == NULL)
        cache->slots = memory_check(calloc(SLOTS, sizeof *cache->slots));
    struct lstat_slot *slot = &cache->slots[crc32_z(0, (const Bytef *)path, strlen(path)) % SLOTS];
    if (slot->path == NULL || strcmp(slot->path, path) != 0) {
        free(slot->path);
        slot->path = text_copy(span_of(path));
        slot->result = lstat(path, &slot->status);
    }
    *status = slot->status;
    return slot->result;
}

void lstat_cache_free(struct lstat_cache *cache) {
    for (size_t i = 0; cache->slots != NULL && i < SLOTS; i++)
        free(cache->slots[i].path);
    free(cache->slots);
    cache->slots = NULL;
}
