#include "base/strv.h"

#include "base/text.h"

/* The array has one item more than the list: the final NULL. */
static bool make_room(struct strv *list) {
    for (size_t used = list->items != NULL ? list->len + 1 : 0; used <= list->len + 1; used++) {
        char **items = array_try_grow(list->items, used, sizeof *items);
        if (items == NULL)
            return false;
        list->items = items;
    }
    return true;
}

/* Takes `text` over. */
static void append(struct strv *list, char *text) {
    if (text != NULL && make_room(list)) {
        list->items[list->len++] = text;
        return;
    }
    out_of_memory_unless_init();
    free(text);
    list->failed = true;
}

void strv_add_span(struct strv *list, struct span text) {
    append(list, text_copy(text));
}

void strv_add(struct strv *list, const char *text) {
    strv_add_span(list, span_of(text));
}

void strv_addf(struct strv *list, const char *format, ...) {
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    append(list, buf_take(&text));
}

void strv_add_all(struct strv *list, const struct strv *more) {
    for (size_t i = 0; i < more->len; i++)
        strv_add(list, more->items[i]);
    list->failed |= more->failed;
}

bool strv_has(const struct strv *list, const char *text) {
    for (size_t i = 0; i < list->len; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

static int compare_items(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list) {
    if (list->len > 1)
        qsort(list->items, list->len, sizeof *list->items, compare_items);
}

void strv_join(const struct strv *list, const char *separator, struct buf *out) {
    for (size_t i = 0; i < list->len; i++)
        buf_printf(out, "%s%s", i > 0 ? separator : "", list->items[i]);
}

int strv_check(const struct strv *list, struct error *err) {
    return list->failed ? error_no_memory(err) : 0;
}

void strv_free(struct strv *list) {
    for (size_t i = 0; i < list->len; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strv){0};
}
