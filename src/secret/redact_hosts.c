#include "secret/redact_hosts.h"

#include <ctype.h>

#include "base/text.h"
#include "spec/hosts.h"

/* Appends NAME=VALUE and a NUL, with the value in lower case, for each that could be in a name. */
static void put_lowered(const struct redactor *redactor, struct buf *values) {
    struct span secret;
    struct span name;
    for (struct span rest = buf_view(&redactor->values); text_split(&rest, '\0', &secret);) {
        if (!text_split(&secret, '=', &name) || text_trim(secret).len > HOST_NAME_BYTES)
            continue;
        buf_printf(values, "%.*s=", SPAN_ARG(name));
        for (size_t i = 0; i < secret.len; i++)
            buf_add_char(values, (char)tolower((unsigned char)secret.ptr[i]));
        buf_add_char(values, '\0');
    }
}

void redact_hosts(const struct redactor *redactor, struct span text, struct buf *out) {
    AUTO_BUF struct buf values = {.secret = true};
    AUTO_BUF struct buf once = {.secret = true};
    AUTO(redactor_free) struct redactor lowered = {0};
    put_lowered(redactor, &values);
    if (redactor_init(&lowered, &values, NULL) < 0)
        return;
    redact_text(redactor, text, true, &once);
    redact_text(&lowered, buf_view(&once), true, out);
}
