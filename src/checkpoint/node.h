/* The workspace as it was last seen, kept in memory so that only what changed is read again. */
#pragma once

#include <sys/stat.h>

#include "checkpoint/item.h"

/* Changes whenever the file does. A box can set the modification time, but not the change time. */
struct stamp {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    uint64_t modified_ns;
    uint64_t changed_ns;
};

struct node {
    char *name;
    struct node *children; /* in order of name */
    size_t count;
    struct stamp stamp;
    struct item item;
    uint64_t stored_as; /* the fingerprint of its object, when that was last found whole */
    uint32_t extent;    /* how many nodes it and its descendants are; for confirm.c */
    bool is_confirmed;  /* it and its descendants are as they were, as this search began */
    bool is_settled;    /* the stamp is old enough that the next change will alter it */
    bool is_stale;      /* it, or something below it, has yet to be stored */
    bool is_database;   /* it is, or may be, the main file of one */
};

struct stamp stamp_of(const struct stat *status);
int stamp_compare(const struct stamp *a, const struct stamp *b);
/* The time of day, in the unit of a stamp. */
uint64_t stamp_now_ns(void);

/* Makes it absent. It keeps its name. */
void node_clear(struct node *node);
/* Records that it is there, and why its contents are not covered. */
void node_leave_out(struct node *node, enum item_kind kind, bool is_folder);
/* The child with this name, or NULL. */
struct node *node_child(const struct node *folder, struct span name);
/* The node at this path below `top`, or NULL. */
const struct node *node_at(const struct node *top, const char *path);
