#include "servers/core/cut.h"

#include "base/text.h"
#include "base/utf8.h"

static struct redactor secrets;

void cut_learn_secrets(void) {
    struct buf values = {.secret = true};
    struct span names = span_of(getenv(SECRET_NAMES_VARIABLE));
    for (struct span name; text_split(&names, ',', &name);) {
        AUTO_FREE char *variable = text_copy(name);
        const char *value = getenv(variable);
        if (value != NULL)
            buf_printf(&values, "%s=%s%c", variable, value, '\0');
    }
    redactor_free(&secrets);
    (void)redactor_init(&secrets, &values, NULL); /* the host has refused unfit values */
}

static struct secret_match match_at(struct span text, size_t at) {
    return secrets.may_start[(unsigned char)text.ptr[at]]
               ? redactor_find(&secrets, span_skip(text, at))
               : (struct secret_match){0};
}

struct range {
    size_t start;
    size_t end;
};

/* Reads from the start, as the host does, so that both find the same secrets. */
static struct range secret_across(struct span text, size_t at) {
    for (size_t start = 0; secrets.sought.len > 0 && start < at && at < text.len;) {
        size_t len = match_at(text, start).len;
        if (start + len > at)
            return (struct range){start, start + len};
        start += len > 0 ? len : 1;
    }
    return (struct range){at, at};
}

size_t cut_before(struct span text, size_t at) {
    return secret_across(text, at).start;
}

size_t cut_after(struct span text, size_t at) {
    return secret_across(text, at).end;
}

struct span cut_head(struct span text, size_t max_bytes) {
    return span_head(text, cut_before(text, utf8_head(text, max_bytes).len));
}

struct span cut_unfinished(struct span text) {
    for (size_t at = 0; secrets.sought.len > 0 && at + REDACT_MIN_BYTES <= text.len;) {
        struct secret_match match = match_at(text, at);
        if (match.is_open && match.len < text.len - at)
            return span_head(text, at + match.len);
        at += match.len > 0 ? match.len : 1;
    }
    return text;
}
