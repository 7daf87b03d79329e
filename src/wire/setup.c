#include "wire/setup.h"

void setup_add(struct buf *setup, enum setup_tag tag, const char *text) {
    buf_add_char(setup, (char)tag);
    buf_add(setup, text, strlen(text) + 1);
}

void setup_addf(struct buf *setup, enum setup_tag tag, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_add_char(setup, (char)tag);
    buf_vprintf(setup, format, args);
    buf_add_char(setup, '\0');
    va_end(args);
}

const char *setup_next(struct span *rest, enum setup_tag tag) {
    for (const char *end; (end = span_find(*rest, '\0')) != NULL;) {
        const char *field = rest->ptr;
        *rest = span_between(end + 1, span_end(*rest));
        if (field[0] == (char)tag)
            return field + 1;
    }
    return NULL;
}

const char *setup_get(struct span setup, enum setup_tag tag) {
    return setup_next(&setup, tag);
}
