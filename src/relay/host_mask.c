#include "relay/host_mask.h"

#include <ctype.h>

#include "base/text.h"
#include "spec/hosts.h"

/* Appends NAME=VALUE and a NUL, with the value in lower case, for each that could be in a name. */
static void put_lowered(const struct masks *masks, struct buf *values) {
    struct span secret;
    struct span name;
    for (struct span rest = buf_view(&masks->values); text_split(&rest, '\0', &secret);) {
        if (!text_split(&secret, '=', &name) || text_trim(secret).len > HOST_NAME_BYTES)
            continue;
        buf_printf(values, "%.*s=", SPAN_ARG(name));
        for (size_t i = 0; i < secret.len; i++)
            buf_add_char(values, (char)tolower((unsigned char)secret.ptr[i]));
        buf_add_char(values, '\0');
    }
}

void host_mask_text(const struct masks *masks, struct span text, struct buf *out) {
    AUTO_BUF struct buf values = {.secret = true};
    AUTO_BUF struct buf once = {.secret = true};
    AUTO(masks_free) struct masks lowered = {0};
    struct error ignored;
    put_lowered(masks, &values);
    if (values.failed || masks_init(&lowered, &values, &ignored) < 0)
        return;
    mask_text(masks, text, true, &once);
    mask_text(&lowered, buf_view(&once), true, out);
}
