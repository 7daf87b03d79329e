#include "session/chatter.h"

#include <ctype.h>

#include "base/text.h"

#define BACKLOG_MAX_BYTES MIB
#define PIECE_MAX_BYTES (256 * KIB)
#define RESERVE_BYTES (64 * KIB)
#define OWN_PREFIX "mcp-box:"
#define SERVER_MARK " (says the server)"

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

/* Case and indentation make no difference. The mark goes before the colon, as the start of the line
 * may have been shown already. */
static void mark_lookalikes(struct chatter *chatter, struct span text, struct buf *out) {
    size_t copied = 0;
    for (size_t i = 0; i < text.len; i++) {
        int byte = tolower((unsigned char)text.ptr[i]);
        if (byte == '\n' || (chatter->like_ours == 0 && isblank(byte))) {
            chatter->like_ours = 0;
        } else if (chatter->like_ours == SIZE_MAX || byte != OWN_PREFIX[chatter->like_ours]) {
            chatter->like_ours = SIZE_MAX;
        } else if (++chatter->like_ours == strlen(OWN_PREFIX)) {
            buf_add(out, text.ptr + copied, i - copied);
            buf_add_str(out, SERVER_MARK);
            copied = i;
            chatter->like_ours = SIZE_MAX;
        }
    }
    buf_add_span(out, span_skip(text, copied));
}

void chatter_put(struct chatter *chatter, struct span text) {
    AUTO_BUF struct buf marked = {0};
    if (is_full(chatter)) {
        chatter->dropped_bytes += text.len;
        return;
    }
    /* One of our lines, or the note on what was dropped, may have ended the server's. */
    if (!chatter->is_mid_line || chatter->dropped_bytes > 0)
        chatter->like_ours = 0;
    mark_lookalikes(chatter, text, &marked);
    if (marked.len > 0)
        show(chatter, buf_view(&marked));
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
