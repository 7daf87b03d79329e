#include "checkpoint/confirm.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"

#define THREADS_MAX 8
#define THREAD_MIN_ITEMS 1000 /* fewer take less time than starting a thread saves */

/* A run of the nodes, numbered with each folder before what it holds. Only its thread writes to
 * them, and only to `is_confirmed`. */
struct share {
    struct node *root;
    size_t first;
    size_t end;
    pthread_t thread;
    int parent;
    bool has_thread;
};

/* `own` is a descriptor of the node itself, or -1. */
static bool is_as_it_was(const struct node *node, int parent, int own) {
    struct stat status;
    if (!node->is_settled || node->is_stale || node->item.kind == ITEM_UNREADABLE ||
        node->item.kind == ITEM_NO_ROOM ||
        (own >= 0 ? fstat(own, &status)
                  : fstatat(parent, node->name, &status, AT_SYMLINK_NOFOLLOW)) < 0)
        return false;
    struct stamp stamp = stamp_of(&status);
    return stamp_compare(&stamp, &node->stamp) == 0;
}

/* `number` is the node's place among all the nodes, as in struct share. */
static void check(const struct share *share, struct node *node, int parent, size_t number) {
    AUTO_FD int own = node->count > 0 ? openat(parent, node->name,
                                               O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                                      : -1;
    if (number++ >= share->first)
        node->is_confirmed = is_as_it_was(node, parent, own);
    for (size_t i = 0; own >= 0 && i < node->count && number < share->end; i++) {
        struct node *child = &node->children[i];
        if (number + child->extent > share->first)
            check(share, child, own, number);
        number += child->extent;
    }
}

static void *check_share(void *context) {
    const struct share *share = context;
    check(share, share->root, share->parent, 0);
    return NULL;
}

static size_t prepare(struct node *node) {
    node->is_confirmed = false;
    node->extent = 1;
    for (size_t i = 0; i < node->count; i++)
        node->extent += (uint32_t)prepare(&node->children[i]);
    return node->extent;
}

static bool conclude(struct node *node) {
    for (size_t i = 0; i < node->count; i++)
        node->is_confirmed &= conclude(&node->children[i]);
    return node->is_confirmed;
}

void confirm_unchanged(struct node *root, int parent) {
    struct share shares[THREADS_MAX] = {0};
    size_t items = prepare(root);
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    size_t count = min_size(cores > 1 ? (size_t)cores : 1, 1 + items / THREAD_MIN_ITEMS);
    count = min_size(count, THREADS_MAX);
    for (size_t i = 0; i < count; i++) {
        struct share *share = &shares[i];
        *share = (struct share){root, items * i / count, items * (i + 1) / count, .parent = parent};
        share->has_thread = i > 0 && pthread_create(&share->thread, NULL, check_share, share) == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (shares[i].has_thread)
            pthread_join(shares[i].thread, NULL);
        else
            check_share(&shares[i]);
    }
    conclude(root);
}
