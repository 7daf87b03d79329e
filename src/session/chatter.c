#include "session/chatter.h"

#include "base/text.h"

#define BACKLOG_MAX_BYTES MIB
#define PIECE_MAX_BYTES (256 * KIB)

void chatter_put(struct chatter *chatter, struct span text) {
    if (text.len == 0)
        return;
    if (port_backlog(chatter->port) > BACKLOG_MAX_BYTES) {
        chatter->dropped_bytes += text.len;
        return;
    }
    AUTO_BUF struct buf safe = {0};
    if (chatter->dropped_bytes > 0)
        buf_printf(&safe, "\nmcp-box: dropped %zu bytes of stderr here, as too much was waiting\n",
                   chatter->dropped_bytes);
    struct span shown = span_head(text, PIECE_MAX_BYTES);
    chatter->dropped_bytes = text.len - shown.len;
    chatter->is_mid_line = shown.ptr[shown.len - 1] != '\n';
    text_put_safe(&safe, shown);
    port_write(chatter->port, buf_view(&safe), SPAN_NONE);
}

void chatter_line(struct chatter *chatter, const char *prefix, struct span line) {
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s%s%.*s\n", chatter->is_mid_line ? "\n" : "", prefix, SPAN_ARG(line));
    chatter_put(chatter, buf_view(&text));
}
