#include "checkpoint/compare.h"

#include "checkpoint/dirlist.h"

struct compare_walk {
    struct store *store;
    compare_visitor *visit;
    void *context;
    bool only_left_out;
    size_t depth;
    struct buf path;
    struct error *err;
};

static const struct item absent;
static const struct item damaged = {.kind = ITEM_DAMAGED};

static int walk_items(struct compare_walk *walk, const struct item *before,
                      const struct item *after);

static int walk_listings(struct compare_walk *walk, const struct dirlist *old,
                         const struct dirlist *new) {
    if (walk->depth++ > 0)
        buf_add_char(&walk->path, '/');
    size_t path_len = walk->path.len;
    for (size_t i = 0, j = 0; i < old->len || j < new->len;) {
        int order = i == old->len   ? 1
                    : j == new->len ? -1
                                    : strcmp(old->items[i].name, new->items[j].name);
        buf_truncate(&walk->path, path_len);
        buf_add_str(&walk->path, order <= 0 ? old->items[i].name : new->items[j].name);
        const struct item *before = order <= 0 ? &old->items[i++].item : &absent;
        const struct item *after = order >= 0 ? &new->items[j++].item : &absent;
        if (buf_check(&walk->path, walk->err) < 0)
            return -1;
        if (walk_items(walk, before, after) < 0)
            return -1;
    }
    walk->depth--;
    return 0;
}

static int walk_items(struct compare_walk *walk, const struct item *before,
                      const struct item *after) {
    if (walk->only_left_out && after->left_out == 0)
        return 0;
    if ((walk->only_left_out ? item_is_left_out(after) : !item_same(before, after)) &&
        walk->visit(walk->context, buf_str(&walk->path), before, after, walk->err) < 0)
        return -1;
    if ((before->kind != ITEM_FOLDER && after->kind != ITEM_FOLDER) ||
        (before->kind == after->kind && object_id_compare(&before->id, &after->id) == 0))
        return 0;
    if (walk->depth > TREE_MAX_DEPTH)
        return error_set(walk->err, "a stored folder is damaged");
    struct dirlist pair[2] = {0};
    int result =
        dirlist_load_pair(walk->store, (const struct item *[]){before, after}, pair, walk->err);
    if (result == 0)
        result = walk_listings(walk, &pair[0], &pair[1]);
    else if (result == OBJECT_DAMAGED && walk->only_left_out)
        result = 0;
    else if (result == OBJECT_DAMAGED)
        result = walk->visit(walk->context, buf_str(&walk->path), &damaged, &damaged, walk->err);
    dirlist_free(&pair[0]);
    dirlist_free(&pair[1]);
    return result;
}

static int walk_all(struct compare_walk walk, const struct item *before, const struct item *after) {
    int result = walk_items(&walk, before, after);
    buf_free(&walk.path);
    return result;
}

int compare_trees(struct store *store, const struct item *before, const struct item *after,
                  compare_visitor *visit, void *context, struct error *err) {
    return walk_all((struct compare_walk){store, visit, context, .err = err}, before, after);
}

int compare_left_out(struct store *store, const struct item *tree, compare_visitor *visit,
                     void *context, struct error *err) {
    return walk_all((struct compare_walk){store, visit, context, true, .err = err}, &absent, tree);
}

const char *compare_verb(const struct item *before, const struct item *after) {
    return before->kind == ITEM_ABSENT  ? "added"
           : after->kind == ITEM_ABSENT ? "deleted"
                                        : "changed";
}
