#include "session/chatter.h"

#include "base/text.h"
#include "base/utf8.h"

#define BACKLOG_MAX_BYTES MIB
#define LINE_MAX_BYTES (64 * KIB)

static void put(struct chatter *chatter, const char *prefix, struct span text, const char *suffix) {
    if (port_backlog(chatter->port) > BACKLOG_MAX_BYTES) {
        chatter->dropped_bytes += text.len;
        return;
    }
    AUTO_BUF struct buf safe = {0};
    if (chatter->dropped_bytes > 0)
        buf_printf(&safe, "\nmcp-box: dropped %zu bytes here, as stderr was not being read\n",
                   chatter->dropped_bytes);
    chatter->dropped_bytes = 0;
    buf_add_str(&safe, prefix);
    text_put_safe(&safe, text);
    port_write(chatter->port, buf_view(&safe), span_of(suffix));
}

/* How many bytes at the end begin a character without finishing it. */
static size_t unfinished_len(struct span text) {
    uint32_t code;
    for (size_t len = 1; len < UTF8_MAX_BYTES && len <= text.len; len++) {
        struct span tail = span_skip(text, text.len - len);
        if ((unsigned char)tail.ptr[0] >= 0xC0)
            return utf8_decode(tail, &code) == 0 ? len : 0;
        if ((unsigned char)tail.ptr[0] < 0x80)
            break;
    }
    return 0;
}

void chatter_feed(struct chatter *chatter, struct span bytes) {
    struct buf *held = &chatter->held;
    buf_add_span(held, bytes);
    size_t kept = unfinished_len(buf_view(held));
    put(chatter, "", span_head(buf_view(held), held->len - kept), "");
    if (kept > 0)
        memmove(held->data, held->data + held->len - kept, kept);
    buf_truncate(held, kept);
}

void chatter_line(struct chatter *chatter, const char *prefix, struct span line) {
    put(chatter, prefix, utf8_head(line, LINE_MAX_BYTES),
        line.len > LINE_MAX_BYTES ? " [cut]\n" : "\n");
}

void chatter_finish(struct chatter *chatter) {
    if (chatter->port != NULL)
        put(chatter, "", buf_view(&chatter->held), "");
    buf_free(&chatter->held);
}
