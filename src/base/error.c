#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *text) {
    size_t used = strlen(err->text);
    size_t count = min_size(strlen(text), sizeof err->text - used - 1);
    memcpy(err->text + used, text, count);
    err->text[used + count] = '\0';
}

/* The arguments and `cause` may point into err->text. */
PRINTF_LIKE(3, 0)
static void compose(struct error *err, const char *cause, const char *format, va_list args) {
    int saved_errno = errno;
    struct error made = {0};
    vsnprintf(made.text, sizeof made.text, format, args);
    if (cause[0] != '\0') {
        append(&made, ": ");
        append(&made, cause);
    }
    *err = made;
    errno = saved_errno;
}

void error_format(struct error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose(err, "", format, args);
    va_end(args);
}

void error_format_errno(struct error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose(err, strerror(errno), format, args);
    va_end(args);
}

void error_format_context(struct error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    compose(err, err->text, format, args);
    va_end(args);
}
