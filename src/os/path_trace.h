/* The way that the kernel takes through a path. Whoever can change a step decides where it ends. */
#pragma once

#include "base/strv.h"
#include "os/lstat_cache.h"

/* Each path in it is tidy, and has no symlink before its last name. */
struct path_trace {
    struct lstat_cache *cache; /* borrowed from the caller, or NULL */
    struct strv links;         /* the symlinks that are followed, in order */
    struct strv left;          /* the folders that are left again by ".." */
    struct buf end;            /* need not exist: unlike realpath, this follows a dangling link */
};

#define AUTO_PATH_TRACE AUTO(path_trace_free)

/* `path` is absolute. After a failure, such as a loop, the route has the steps so far. The caller
 * frees it either way. */
int path_trace_make(const char *path, struct path_trace *trace, struct error *err);
void path_trace_free(struct path_trace *trace);
