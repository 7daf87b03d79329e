/* A borrowed run of bytes. It may hold NULs and need not end in one. */
#pragma once

#include <string.h>

#include "base/common.h"

struct span {
    const char *ptr; /* NULL means "absent", which differs from empty */
    size_t len;
};

#define SPAN_NONE ((struct span){NULL, 0})

/* For printf's "%.*s". */
#define SPAN_ARG(span) (int)(span).len, (span).ptr != NULL ? (span).ptr : ""

static inline struct span span_of(const char *text) {
    return (struct span){text, text != NULL ? strlen(text) : 0};
}

static inline struct span span_between(const char *start, const char *end) {
    return (struct span){start, (size_t)(end - start)};
}

static inline const char *span_end(struct span span) {
    return span.len > 0 ? span.ptr + span.len : span.ptr;
}

/* The first `count` bytes, or all if there are fewer. */
static inline struct span span_head(struct span span, size_t count) {
    return (struct span){span.ptr, min_size(span.len, count)};
}

/* What follows the first `count` bytes. */
static inline struct span span_skip(struct span span, size_t count) {
    count = min_size(span.len, count);
    return count > 0 ? (struct span){span.ptr + count, span.len - count} : span;
}

static inline bool span_equals(struct span a, struct span b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool span_is(struct span span, const char *text) {
    return span_equals(span, span_of(text));
}

static inline bool span_starts(struct span span, const char *prefix) {
    return span_is(span_head(span, strlen(prefix)), prefix);
}

/* `part` is not empty. */
static inline bool span_contains(struct span span, const char *part) {
    return span.len > 0 && memmem(span.ptr, span.len, part, strlen(part)) != NULL;
}

/* The first `byte` in the span, or NULL. */
static inline const char *span_find(struct span span, char byte) {
    return span.len > 0 ? memchr(span.ptr, byte, span.len) : NULL;
}
