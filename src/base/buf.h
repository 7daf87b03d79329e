/* A growing byte buffer; {0} is an empty one.
 * An append fails past BUF_MAX_BYTES, and in the init also without memory (see memory.h). After
 * that the rest do nothing. So where input decides the size, build the whole text and then call
 * buf_check once. */
#pragma once

#include <stdarg.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/span.h"

#define BUF_MAX_BYTES (512 * MIB) /* a backstop; each user sets its own, lower bound */

struct buf {
    char *data; /* ends in a NUL once anything is allocated */
    size_t len;
    size_t cap;
    bool failed;
    bool secret; /* set before use: memory is wiped whenever it is given up */
};

#define AUTO_BUF AUTO(buf_free)

/* Makes room for `extra` more bytes and returns where they go, or NULL. Follow with buf_grew. */
char *buf_reserve(struct buf *buf, size_t extra);
void buf_grew(struct buf *buf, size_t count);

void buf_add(struct buf *buf, const void *bytes, size_t count);
void buf_add_span(struct buf *buf, struct span span);
void buf_add_str(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* 0 if every append succeeded, else -1. */
int buf_check(const struct buf *buf, struct error *err);

/* The contents, borrowed until the next change. Never NULL. */
const char *buf_str(const struct buf *buf);
struct span buf_view(const struct buf *buf);

/* Hands the text to the caller, who frees it, and empties the buffer. Taking from one that has
 * failed counts as running out of memory, so only the init can get NULL. */
char *buf_take(struct buf *buf);

/* Keeps the first `len` bytes, and the memory. */
void buf_truncate(struct buf *buf, size_t len);
/* The same for the last `len` bytes, which it moves to the start. */
void buf_keep_last(struct buf *buf, size_t len);
/* Empties the buffer and forgets a failure. Keeps the memory unless it has grown large. */
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);

/* Zeroes memory in a way that the compiler cannot drop. */
void wipe(void *bytes, size_t count);
