#include "checkpoint/node.h"

#include <time.h>

#include "base/text.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

struct stamp stamp_of(const struct stat *status) {
    return (struct stamp){(uint64_t)status->st_dev, status->st_ino, (uint64_t)status->st_size,
                          nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
}

int stamp_compare(const struct stamp *a, const struct stamp *b) {
    return memcmp(a, b, sizeof *a);
}

uint64_t stamp_now_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

void node_clear(struct node *node) {
    for (size_t i = 0; i < node->count; i++) {
        node_clear(&node->children[i]);
        free(node->children[i].name);
    }
    free(node->children);
    *node = (struct node){.name = node->name, .is_stale = true};
}

void node_leave_out(struct node *node, enum item_kind kind, bool is_folder) {
    struct node was = *node;
    node_clear(node);
    node->stamp = was.stamp;
    node->is_settled = was.is_settled;
    node->item = (struct item){.kind = (uint8_t)kind, .mode = was.item.mode, .left_out = 1};
    /* So a change to such a file is at least reported. A folder's times say too little. */
    uint64_t times[] = {was.stamp.modified_ns ^ was.stamp.size, was.stamp.changed_ns};
    if (!is_folder && kind != ITEM_SPECIAL)
        memcpy(node->item.id.bytes, times, sizeof times);
}

static int compare_name(const void *key, const void *child) {
    const struct span *name = key;
    const char *other = ((const struct node *)child)->name;
    int order = strncmp(name->ptr, other, name->len);
    return order != 0 ? order : -(other[name->len] != '\0');
}

struct node *node_child(const struct node *folder, struct span name) {
    if (folder->count == 0)
        return NULL;
    return bsearch(&name, folder->children, folder->count, sizeof *folder, compare_name);
}

const struct node *node_at(const struct node *top, const char *path) {
    struct span rest = span_of(path);
    for (struct span name; top != NULL && text_split(&rest, '/', &name);)
        top = node_child(top, name);
    return top;
}
