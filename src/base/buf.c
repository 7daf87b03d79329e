#include "base/buf.h"

#include <stdio.h>

#define FIRST_CAP_BYTES 64
#define KEEP_MAX_BYTES MIB /* so that one large message does not stay resident */

void wipe(void *bytes, size_t count) {
    if (count == 0)
        return;
    memset(bytes, 0, count);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

/* realloc could leave a secret behind in the old block. */
static char *move_secret(struct buf *buf, size_t cap) {
    char *data = malloc(cap);
    if (data != NULL && buf->data != NULL) {
        memcpy(data, buf->data, buf->len);
        wipe(buf->data, buf->cap);
        free(buf->data);
    }
    return data;
}

char *buf_reserve(struct buf *buf, size_t extra) {
    if (buf->failed || extra > BUF_MAX_BYTES - buf->len) {
        buf->failed = true;
        return NULL;
    }
    size_t needed = buf->len + extra + 1;
    if (buf->data == NULL || needed > buf->cap) {
        size_t cap = buf->cap + buf->cap / 2 + FIRST_CAP_BYTES;
        if (cap < needed)
            cap = needed;
        char *data = buf->secret ? move_secret(buf, cap) : realloc(buf->data, cap);
        if (data == NULL) {
            out_of_memory_unless_init();
            buf->failed = true;
            return NULL;
        }
        data[buf->len] = '\0';
        buf->data = data;
        buf->cap = cap;
    }
    return buf->data + buf->len;
}

void buf_grew(struct buf *buf, size_t count) {
    buf->len += count;
    buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t count) {
    char *room = buf_reserve(buf, count);
    if (room == NULL || count == 0)
        return;
    memcpy(room, bytes, count);
    buf_grew(buf, count);
}

void buf_add_span(struct buf *buf, struct span span) {
    buf_add(buf, span.ptr, span.len);
}

void buf_add_str(struct buf *buf, const char *text) {
    buf_add(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char byte) {
    buf_add(buf, &byte, 1);
}

void buf_vprintf(struct buf *buf, const char *format, va_list args) {
    va_list measured;
    va_copy(measured, args);
    int count = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    char *room = count >= 0 ? buf_reserve(buf, (size_t)count) : NULL;
    if (room == NULL) {
        buf->failed = true;
        return;
    }
    vsnprintf(room, (size_t)count + 1, format, args);
    buf_grew(buf, (size_t)count);
}

void buf_printf(struct buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

int buf_check(const struct buf *buf, struct error *err) {
    return buf->failed ? error_no_memory(err) : 0;
}

const char *buf_str(const struct buf *buf) {
    return buf->data != NULL ? buf->data : "";
}

struct span buf_view(const struct buf *buf) {
    return (struct span){buf_str(buf), buf->len};
}

char *buf_take(struct buf *buf) {
    char *text = NULL;
    if (buf_reserve(buf, 0) != NULL) {
        text = buf->data;
        buf->data = NULL;
    }
    buf_free(buf);
    if (text == NULL)
        out_of_memory_unless_init();
    return text;
}

void buf_truncate(struct buf *buf, size_t len) {
    if (len >= buf->len)
        return;
    if (buf->secret)
        wipe(buf->data + len, buf->len - len);
    buf->len = len;
    buf->data[len] = '\0';
}

void buf_keep_last(struct buf *buf, size_t len) {
    if (len >= buf->len)
        return;
    memmove(buf->data, buf->data + buf->len - len, len);
    buf_truncate(buf, len);
}

void buf_clear(struct buf *buf) {
    if (buf->cap > KEEP_MAX_BYTES)
        buf_free(buf);
    buf_truncate(buf, 0);
    buf->failed = false;
}

void buf_free(struct buf *buf) {
    if (buf->secret && buf->data != NULL)
        wipe(buf->data, buf->cap);
    free(buf->data);
    *buf = (struct buf){.secret = buf->secret};
}
