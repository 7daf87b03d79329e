#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#define FIX_SEPARATOR "; "

static void append(struct error *err, const char *text) {
    size_t used = strlen(err->text);
    size_t count = min_size(strlen(text), sizeof err->text - used - 1);
    memcpy(err->text + used, text, count);
    err->text[used + count] = '\0';
}

/* Notes where the fix begins, unless the message was cut off before there. */
static void set_fix_at(struct error *err, size_t offset) {
    err->fix_at = offset < strlen(err->text) ? offset : 0;
}

/* The length of what the first `len` bytes of the format print; 0 if that cannot be told. */
PRINTF_LIKE(1, 0)
static size_t printed_length(const char *format, size_t len, va_list args) {
    char head[sizeof(struct error)];
    snprintf(head, sizeof head, "%.*s", (int)len, format);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the whole format has been checked */
    int count = len < sizeof head ? vsnprintf(NULL, 0, head, args) : 0;
#pragma GCC diagnostic pop
    return count > 0 ? (size_t)count : 0;
}

PRINTF_LIKE(1, 0)
static struct error compose(const char *format, va_list args) {
    int saved_errno = errno;
    struct error made = {0};
    va_list again;
    va_copy(again, args);
    vsnprintf(made.text, sizeof made.text, format, args);
    const char *separator = strstr(format, FIX_SEPARATOR);
    if (separator != NULL) {
        size_t head_len = (size_t)(separator - format) + strlen(FIX_SEPARATOR);
        set_fix_at(&made, printed_length(format, head_len, again));
    }
    va_end(again);
    errno = saved_errno;
    return made;
}

void error_format(struct error *err, const char *format, ...) {
    if (err == NULL)
        return;
    va_list args;
    va_start(args, format);
    *err = compose(format, args);
    va_end(args);
}

void error_format_errno(struct error *err, const char *format, ...) {
    if (err == NULL)
        return;
    va_list args;
    va_start(args, format);
    *err = compose(format, args);
    va_end(args);
    append(err, ": ");
    append(err, strerror(errno));
}

void error_format_context(struct error *err, const char *format, ...) {
    if (err == NULL)
        return;
    va_list args;
    va_start(args, format);
    struct error made = compose(format, args);
    va_end(args);
    if (err->text[0] != '\0')
        append(&made, ": ");
    size_t context_len = strlen(made.text);
    append(&made, err->text);
    made.kind = err->kind;
    if (made.fix_at == 0 && err->fix_at > 0)
        set_fix_at(&made, context_len + err->fix_at);
    *err = made;
}

void error_format_fix(struct error *err, const char *format, ...) {
    if (err == NULL)
        return;
    va_list args;
    va_start(args, format);
    struct error fix = compose(format, args);
    va_end(args);
    /* A long cause, such as a tool's output, gives way to the fix. */
    size_t added = strlen(FIX_SEPARATOR) + strlen(fix.text);
    size_t room =
        added < sizeof err->text / 2 ? sizeof err->text - 1 - added : sizeof err->text / 2;
    err->text[min_size(strlen(err->text), room)] = '\0';
    set_fix_at(err, err->fix_at);
    append(err, FIX_SEPARATOR);
    size_t offset = strlen(err->text);
    append(err, fix.text);
    if (err->fix_at == 0)
        set_fix_at(err, offset);
}

struct span error_cause(const struct error *err) {
    struct span text = span_of(err->text);
    return err->fix_at > 0 ? span_head(text, err->fix_at - strlen(FIX_SEPARATOR)) : text;
}

const char *error_fix(const struct error *err) {
    return err->fix_at > 0 ? err->text + err->fix_at : NULL;
}
