/* Remembers what lstat said for the length of one scan, which would otherwise ask about the same
 * few folders thousands of times. */
#pragma once

#include <sys/stat.h>

struct lstat_cache {
    struct lstat_slot *slots;
};

/* As lstat, but without errno. With a NULL cache it is lstat. */
int lstat_cached(struct lstat_cache *cache, const char *path, struct stat *status);
void lstat_cache_free(struct lstat_cache *cache);
