#include "session/chatter.h"

#include "base/text.h"

#define BACKLOG_MAX_BYTES MIB
#define PIECE_MAX_BYTES (256 * KIB)
#define RESERVE_BYTES (64 * KIB)

static bool is_full(const struct chatter *chatter) {
    return port_backlog(chatter->port) > BACKLOG_MAX_BYTES;
}

static void show(struct chatter *chatter, struct span text) {
    AUTO_BUF struct buf safe = {0};
    if (chatter->dropped_bytes > 0)
        buf_printf(&safe, "\nmcp-box: dropped %zu bytes of stderr here, as too much was waiting\n",
                   chatter->dropped_bytes);
    struct span shown = span_head(text, PIECE_MAX_BYTES);
    chatter->dropped_bytes = text.len - shown.len;
    chatter->is_mid_line = shown.len > 0 && shown.ptr[shown.len - 1] != '\n';
    text_put_safe(&safe, shown);
    port_write(chatter->port, buf_view(&safe), SPAN_NONE);
}

void chatter_put(struct chatter *chatter, struct span text) {
    if (is_full(chatter))
        chatter->dropped_bytes += text.len;
    else if (text.len > 0)
        show(chatter, text);
}

void chatter_line(struct chatter *chatter, const char *prefix, struct span line) {
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s%s%.*s\n", chatter->is_mid_line && chatter->dropped_bytes == 0 ? "\n" : "",
               prefix, SPAN_ARG(line));
    size_t spent = is_full(chatter) ? chatter->reserve_spent + text.len : 0;
    if (spent > RESERVE_BYTES) {
        chatter->dropped_bytes += text.len;
        return;
    }
    chatter->reserve_spent = spent;
    show(chatter, buf_view(&text));
}

void chatter_finish(struct chatter *chatter) {
    if (chatter->dropped_bytes > 0)
        show(chatter, SPAN_NONE);
}
