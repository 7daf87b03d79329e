#include "checkpoint/stat_cache.h"

#include "base/file.h"
#include "base/text.h"
#include "os/sha256.h"

#define FORMAT_VERSION 2

/* The file is an array of these, in this machine's byte order, sorted by stamp. */
struct cached_file {
    struct stamp stamp;
    struct object_id id;
    uint32_t version;
    uint64_t stored_as;
};

static char *path_for(const struct store *store, const char *workspace) {
    return text_format("%s/known/%.32s", store->path, sha256_of(span_of(workspace)).hex);
}

static int compare_stamps(const void *a, const void *b) {
    return stamp_compare(a, b);
}

void stat_cache_load(struct stat_cache *cache, const struct store *store, const char *workspace) {
    AUTO_FREE char *path = path_for(store, workspace);
    if (file_read(path, TREE_MAX_ITEMS * sizeof(struct cached_file), &cache->bytes, NULL) < 0)
        stat_cache_free(cache);
}

static void collect(const struct node *node, struct buf *out) {
    if (item_has_contents(&node->item) && node->is_settled && !node->is_stale)
        buf_add(out,
                &(struct cached_file){node->stamp, node->item.id, FORMAT_VERSION, node->stored_as},
                sizeof(struct cached_file));
    for (size_t i = 0; i < node->count; i++)
        collect(&node->children[i], out);
}

void stat_cache_save(const struct node *root, const struct store *store, const char *workspace) {
    AUTO_FREE char *path = path_for(store, workspace);
    AUTO_BUF struct buf all = {0};
    collect(root, &all);
    if (all.failed || all.len == 0)
        return;
    qsort(all.data, all.len / sizeof(struct cached_file), sizeof(struct cached_file),
          compare_stamps);
    (void)file_replace(path, buf_view(&all), 0600, NULL);
}

bool stat_cache_find(const struct stat_cache *cache, const struct store *store, struct node *node) {
    size_t count = cache->bytes.len / sizeof(struct cached_file);
    const struct cached_file *found =
        count > 0 ? bsearch(&node->stamp, cache->bytes.data, count, sizeof *found, compare_stamps)
                  : NULL;
    if (found == NULL || found->version != FORMAT_VERSION || found->stored_as == 0 ||
        found->stored_as != store_fingerprint(store, &found->id))
        return false;
    node->item.id = found->id;
    node->stored_as = found->stored_as;
    return true;
}

void stat_cache_free(struct stat_cache *cache) {
    buf_free(&cache->bytes);
}
