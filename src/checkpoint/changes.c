#include "checkpoint/changes.h"

#include "base/text.h"

#define CHANGES_MAX_BYTES (512 * MIB)

int changes_add(struct changes *changes, const char *path, struct change change,
                struct error *err) {
    if ((changes->bytes += sizeof(struct change) + strlen(path)) > CHANGES_MAX_BYTES)
        return error_set(err, "there are too many changes to hold; take one call at a time, with "
                              "--call N");
    change.path = text_copy(span_of(path));
    *ARRAY_ADD(changes->items, changes->len) = change;
    return 0;
}

static int rank_of(char byte) {
    return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

static int compare_paths(const char *a, const char *b) {
    size_t i = 0;
    while (a[i] != '\0' && a[i] == b[i])
        i++;
    return rank_of(a[i]) - rank_of(b[i]);
}

static int compare_changes(const void *first, const void *second) {
    const struct change *a = first;
    const struct change *b = second;
    int order = compare_paths(a->path, b->path);
    return order != 0 ? order : (a->step > b->step) - (a->step < b->step);
}

void changes_sort(struct changes *changes) {
    if (changes->len > 0)
        qsort(changes->items, changes->len, sizeof *changes->items, compare_changes);
}

size_t changes_find(const struct changes *changes, const char *path, size_t *count) {
    size_t first = 0;
    for (size_t end = changes->len; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_paths(changes->items[middle].path, path) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (first + *count < changes->len && strcmp(changes->items[first + *count].path, path) == 0)
        ++*count;
    return first;
}

void changes_free(struct changes *changes) {
    for (size_t i = 0; i < changes->len; i++)
        free(changes->items[i].path);
    free(changes->items);
    *changes = (struct changes){0};
}

static void merge(struct changes *changes, bool across_gaps) {
    size_t kept = 0;
    for (size_t i = 0; i < changes->len; i++) {
        struct change change = changes->items[i];
        struct change *last = kept > 0 ? &changes->items[kept - 1] : NULL;
        if (last == NULL || strcmp(last->path, change.path) != 0 ||
            !(across_gaps || item_same(&last->after, &change.before))) {
            changes->items[kept++] = change;
            continue;
        }
        free(change.path);
        last->after = change.after;
        if (item_same(&last->before, &last->after))
            free(changes->items[--kept].path);
    }
    changes->len = kept;
}

void changes_merge(struct changes *changes) {
    merge(changes, false);
}

void changes_merge_across_gaps(struct changes *changes) {
    merge(changes, true);
}
