#include "checkpoint/dirlist.h"

#include "base/text.h"

#define HEADING "mcp-box folder 1\n"
#define FIXED_BYTES (1 + 2 + 4 + 4 + 4 + OBJECT_ID_BYTES)
#define UNPAGED_MAX_ITEMS 512
#define PAGE_MEAN_ITEMS 128

static const struct item absent;

void dirlist_free(struct dirlist *listing) {
    for (size_t i = 0; i < listing->text_count; i++)
        free(listing->texts[i]);
    free(listing->texts);
    free(listing->items);
    *listing = (struct dirlist){0};
}

void dirlist_add(struct dirlist *listing, const char *name, const struct item *item) {
    *ARRAY_ADD(listing->items, listing->len) = (struct named_item){name, *item};
}

static unsigned char *put_number(unsigned char *at, uint32_t value, size_t bytes) {
    while (bytes-- > 0)
        *at++ = (unsigned char)(value >> 8 * bytes);
    return at;
}

static uint32_t take_number(struct span *rest, size_t bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value = value << 8 | (unsigned char)rest->ptr[i];
    *rest = span_skip(*rest, bytes);
    return value;
}

static int store_blob(struct store *store, const struct named_item *items, size_t count,
                      struct item *whole, struct error *err) {
    AUTO_BUF struct buf blob = {0};
    buf_add_str(&blob, HEADING);
    whole->left_out = 0;
    for (size_t i = 0; i < count; i++) {
        const struct item *item = &items[i].item;
        unsigned char fixed[FIXED_BYTES];
        unsigned char *at = put_number(put_number(fixed, item->kind, 1), item->mode, 2);
        at = put_number(put_number(put_number(at, item->uid, 4), item->gid, 4), item->left_out, 4);
        memcpy(at, item->id.bytes, OBJECT_ID_BYTES);
        buf_add(&blob, fixed, sizeof fixed);
        buf_add(&blob, items[i].name, strlen(items[i].name) + 1);
        whole->left_out += item->left_out;
    }
    return buf_check(&blob, err) < 0 ? -1 : store_put(store, buf_view(&blob), &whole->id, err);
}

/* FNV-1a. */
static bool ends_a_page(const char *name) {
    uint32_t hash = 2166136261U;
    for (; *name != '\0'; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return (hash ^ hash >> 16) % PAGE_MEAN_ITEMS == 0;
}

static int store_pages(struct store *store, const struct dirlist *listing, struct dirlist *pages,
                       struct error *err) {
    for (size_t first = 0, last = 0; last < listing->len; last++) {
        if (last + 1 < listing->len && !ends_a_page(listing->items[last].name))
            continue;
        struct item page = {.kind = ITEM_PAGE};
        if (store_blob(store, listing->items + first, last + 1 - first, &page, err) < 0)
            return -1;
        dirlist_add(pages, listing->items[first].name, &page);
        first = last + 1;
    }
    return 0;
}

int dirlist_store(struct store *store, const struct dirlist *listing, struct item *folder,
                  struct error *err) {
    if (listing->len <= UNPAGED_MAX_ITEMS)
        return store_blob(store, listing->items, listing->len, folder, err);
    struct dirlist pages = {0};
    int result = store_pages(store, listing, &pages, err);
    if (result == 0)
        result = store_blob(store, pages.items, pages.len, folder, err);
    dirlist_free(&pages);
    return result;
}

static bool take_item(struct span *rest, struct named_item *named) {
    const char *end = span_find(span_skip(*rest, FIXED_BYTES), '\0');
    if (end == NULL)
        return false;
    struct item *item = &named->item;
    item->kind = (uint8_t)take_number(rest, 1);
    item->mode = (uint16_t)take_number(rest, 2);
    item->uid = take_number(rest, 4);
    item->gid = take_number(rest, 4);
    item->left_out = take_number(rest, 4);
    memcpy(item->id.bytes, rest->ptr, OBJECT_ID_BYTES);
    named->name = rest->ptr + OBJECT_ID_BYTES;
    *rest = span_between(end + 1, span_end(*rest));
    struct span name = span_between(named->name, end);
    return (item_has_contents(item) || item_is_left_out(item) || item->kind == ITEM_FOLDER ||
            item->kind == ITEM_PAGE) &&
           item->mode <= 07777 && name.len > 0 && !span_is(name, ".") && !span_is(name, "..") &&
           span_find(name, '/') == NULL;
}

int dirlist_parse(struct span bytes, struct dirlist *listing, struct error *err) {
    if (!span_starts(bytes, HEADING))
        return error_set(err, "a stored folder is damaged, or was written by a newer mcp-box");
    for (struct span rest = span_skip(bytes, strlen(HEADING)); rest.len > 0;) {
        struct named_item named;
        if (!take_item(&rest, &named) ||
            (listing->len > 0 && strcmp(listing->items[listing->len - 1].name, named.name) >= 0))
            return error_set(err, "a stored folder is damaged");
        dirlist_add(listing, named.name, &named.item);
    }
    return 0;
}

int dirlist_read(struct store *store, const struct object_id *id, struct dirlist *listing,
                 struct error *err) {
    AUTO_BUF struct buf blob = {0};
    int result = store_get(store, id, &blob, err);
    if (result < 0)
        return result;
    size_t len = blob.len;
    char *text = buf_take(&blob);
    *ARRAY_ADD(listing->texts, listing->text_count) = text;
    return dirlist_parse((struct span){text, len}, listing, err);
}

static bool is_paged(const struct dirlist *listing) {
    return listing->len > 0 && listing->items[0].item.kind == ITEM_PAGE;
}

/* Reads the pages of `index` that `shared` lacks. */
static int read_pages(struct store *store, const struct dirlist *index,
                      const struct dirlist *shared, struct dirlist *listing, struct error *err) {
    for (size_t i = 0; i < index->len; i++) {
        const struct named_item *page = &index->items[i];
        if (item_same(&page->item, dirlist_find(shared, page->name)))
            continue;
        int result = dirlist_read(store, &page->item.id, listing, err);
        if (result < 0)
            return result;
    }
    return 0;
}

int dirlist_load_pair(struct store *store, const struct item *folders[2],
                      struct dirlist listings[2], struct error *err) {
    struct dirlist indexes[2] = {0};
    int result = 0;
    for (size_t i = 0; i < 2 && result == 0; i++) {
        if (folders[i]->kind == ITEM_FOLDER)
            result = dirlist_read(store, &folders[i]->id, &listings[i], err);
        if (is_paged(&listings[i])) {
            indexes[i] = listings[i];
            listings[i] = (struct dirlist){0};
        }
    }
    for (size_t i = 0; i < 2 && result == 0; i++)
        result = read_pages(store, &indexes[i], &indexes[1 - i], &listings[i], err);
    dirlist_free(&indexes[0]);
    dirlist_free(&indexes[1]);
    return result;
}

int dirlist_load(struct store *store, const struct item *folder, struct dirlist *listing,
                 struct error *err) {
    struct dirlist pair[2] = {0};
    int result = dirlist_load_pair(store, (const struct item *[]){folder, &absent}, pair, err);
    *listing = pair[0];
    return result;
}

int dirlist_load_at(struct store *store, const struct item *tree, struct span path,
                    struct dirlist *listing, struct error *err) {
    int result = dirlist_load(store, tree, listing, err);
    for (struct span part; result == 0 && text_split(&path, '/', &part);) {
        AUTO_FREE char *name = text_copy(part);
        struct item folder = *dirlist_find(listing, name);
        dirlist_free(listing);
        result = dirlist_load(store, &folder, listing, err);
    }
    return result;
}

static int compare_name(const void *name, const void *named) {
    return strcmp(name, ((const struct named_item *)named)->name);
}

const struct item *dirlist_find(const struct dirlist *listing, const char *name) {
    const struct named_item *found =
        listing->len > 0 ? bsearch(name, listing->items, listing->len, sizeof *found, compare_name)
                         : NULL;
    return found != NULL ? &found->item : &absent;
}
