#include "loop/stderr_writer.h"

#include <ctype.h>

#include "base/text.h"

#define BACKLOG_MAX_BYTES MIB
#define PIECE_MAX_BYTES (256 * KIB)
#define RESERVE_BYTES (64 * KIB)
#define OWN_PREFIX "mcp-box:"
#define SERVER_MARK " (says the server)"

static bool is_full(const struct stderr_writer *writer) {
    return stream_backlog(writer->stream) > BACKLOG_MAX_BYTES;
}

static void show(struct stderr_writer *writer, struct span text) {
    AUTO_BUF struct buf safe = {0};
    if (writer->dropped_bytes > 0)
        buf_printf(&safe, "\nmcp-box: dropped %zu bytes of stderr here, as too much was waiting\n",
                   writer->dropped_bytes);
    struct span shown = span_head(text, PIECE_MAX_BYTES);
    writer->dropped_bytes = text.len - shown.len;
    writer->is_mid_line = shown.len > 0 && shown.ptr[shown.len - 1] != '\n';
    text_put_safe(&safe, shown);
    stream_write(writer->stream, buf_view(&safe), SPAN_NONE);
}

/* Case and indentation make no difference. The mark goes before the colon, as the start of the line
 * may have been shown already. */
static void mark_lookalikes(struct stderr_writer *writer, struct span text, struct buf *out) {
    size_t copied = 0;
    for (size_t i = 0; i < text.len; i++) {
        int byte = tolower((unsigned char)text.ptr[i]);
        if (byte == '\n' || (writer->like_ours == 0 && isblank(byte))) {
            writer->like_ours = 0;
        } else if (writer->like_ours == SIZE_MAX || byte != OWN_PREFIX[writer->like_ours]) {
            writer->like_ours = SIZE_MAX;
        } else if (++writer->like_ours == strlen(OWN_PREFIX)) {
            buf_add(out, text.ptr + copied, i - copied);
            buf_add_str(out, SERVER_MARK);
            copied = i;
            writer->like_ours = SIZE_MAX;
        }
    }
    buf_add_span(out, span_skip(text, copied));
}

void stderr_writer_put(struct stderr_writer *writer, struct span text) {
    AUTO_BUF struct buf marked = {0};
    if (is_full(writer)) {
        writer->dropped_bytes += text.len;
        return;
    }
    /* One of our lines, or the note on what was dropped, may have ended the server's. */
    if (!writer->is_mid_line || writer->dropped_bytes > 0)
        writer->like_ours = 0;
    mark_lookalikes(writer, text, &marked);
    if (marked.len > 0)
        show(writer, buf_view(&marked));
}

void stderr_writer_line(struct stderr_writer *writer, const char *prefix, struct span line) {
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s%s%.*s\n", writer->is_mid_line && writer->dropped_bytes == 0 ? "\n" : "",
               prefix, SPAN_ARG(line));
    size_t spent = is_full(writer) ? writer->reserve_spent + text.len : 0;
    if (spent > RESERVE_BYTES) {
        writer->dropped_bytes += text.len;
        return;
    }
    writer->reserve_spent = spent;
    show(writer, buf_view(&text));
}

void stderr_writer_say(struct stderr_writer *writer, const char *format, ...) {
    AUTO_BUF struct buf line = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&line, format, args);
    va_end(args);
    stderr_writer_line(writer, OWN_PREFIX " ", buf_view(&line));
}

void stderr_writer_finish(struct stderr_writer *writer) {
    if (writer->dropped_bytes > 0)
        show(writer, SPAN_NONE);
}
