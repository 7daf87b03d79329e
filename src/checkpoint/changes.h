/* Lists of changed paths. {0} is an empty one. */
#pragma once

#include "checkpoint/item.h"

/* For a part of a database, whose fate is decided together with the other parts'. */
struct change_verdict {
    bool is_made; /* the path is to become the change's `before` */
    const char *conflict;
    const char *remark;
    bool is_obstacle; /* as in `struct action` */
};

struct change {
    char *path;
    struct item before;
    struct item after;
    size_t step;
    struct change_verdict verdict;
};

/* Once sorted: in order of path, a folder directly before what it holds, and then of time. */
struct changes {
    struct change *items;
    size_t len;
    size_t bytes;
};

#define AUTO_CHANGES AUTO(changes_free)
void changes_free(struct changes *changes);

/* Copies the path. */
int changes_add(struct changes *changes, const char *path, struct change change, struct error *err);
void changes_sort(struct changes *changes);
/* In a sorted list: the index of a path's first change, and in *count how many it has. */
size_t changes_find(const struct changes *changes, const char *path, size_t *count);

/* Joins a path's successive changes, unless something else changed it in between, and drops those
 * that cancel out. */
void changes_merge(struct changes *changes);
/* The same, whatever came in between. */
void changes_merge_across_gaps(struct changes *changes);
