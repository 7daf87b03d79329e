/* A list of owned strings; {0} is an empty one. */
#pragma once

#include "base/buf.h"

struct strv {
    char **items; /* ends in NULL once anything is added, so it serves as an argv */
    size_t len;
    bool failed; /* only in the init (see memory.h), which calls strv_check */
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
