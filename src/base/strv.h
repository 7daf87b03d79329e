/* A list of owned strings; {0} is an empty one. */
#pragma once

#include "base/buf.h"

struct strv {
    char **items; /* ends in NULL once anything is added, so it serves as an argv */
    size_t len;
    /* Items are missing. A function that fills a list says when it sets this. strv_add does so only
     * in the init, without memory (see memory.h); strv_check is for that. */
    bool failed;
};

#define AUTO_STRV AUTO(strv_free)

void strv_add(struct strv *list, const char *text);
void strv_add_span(struct strv *list, struct span text);
void strv_addf(struct strv *list, const char *format, ...) PRINTF_LIKE(2, 3);
void strv_add_all(struct strv *list, const struct strv *more);
bool strv_has(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
/* Appends the items to `out` with `separator` between them. */
void strv_join(const struct strv *list, const char *separator, struct buf *out);
int strv_check(const struct strv *list, struct error *err);
void strv_free(struct strv *list);
