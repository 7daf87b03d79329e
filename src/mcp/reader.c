#include "mcp/reader.h"

#include "base/text.h"
#include "base/utf8.h"

/* An object that says "jsonrpc" and nothing more to the point is taken for a request, so that its
 * sender gets an error. */
static enum mcp_kind guess_kind(struct span object) {
    if (json_get(object, "jsonrpc").ptr == NULL)
        return MCP_UNREADABLE;
    if (json_get(object, "method").ptr != NULL)
        return json_get(object, "id").ptr != NULL ? MCP_REQUEST : MCP_NOTIFICATION;
    bool has_answer =
        json_get(object, "result").ptr != NULL || json_get(object, "error").ptr != NULL;
    return has_answer ? MCP_RESPONSE : MCP_REQUEST;
}

/* Makes an unreadable message of the line, with what its top level still tells. */
static void salvage(struct mcp_reader *reader, struct span line, enum mcp_code code,
                    struct mcp_message *message) {
    struct json_skeleton outline = {0};
    struct span object;
    *message = (struct mcp_message){.line = line, .fault = {.code = code, .why = reader->why.text}};
    json_skeleton_feed(&outline, line);
    buf_clear(&reader->salvaged);
    buf_add_span(&reader->salvaged, json_skeleton_view(&outline));
    if (json_parse(buf_view(&reader->salvaged), &object, NULL) < 0)
        return;
    message->fault.meant = guess_kind(object);
    message->fault.id = json_get(object, "id");
}

static struct span mend_utf8(struct span line, struct buf *mended) {
    if (utf8_is_valid(line))
        return line;
    utf8_put_mended(mended, line);
    return buf_view(mended);
}

static void read_whole_line(struct mcp_reader *reader, struct span line,
                            struct mcp_message *message) {
    int code = MCP_PARSE_ERROR;
    if (reader->bad_utf8 == MCP_UTF8_REFUSE && !utf8_is_valid(line))
        error_format(&reader->why, "it is not UTF-8");
    else
        code = mcp_parse(line, message, &reader->why);
    if (code != 0)
        salvage(reader, line, (enum mcp_code)code, message);
}

static void read_outline(struct mcp_reader *reader, struct span outline,
                         struct mcp_message *message) {
    error_format(&reader->why, "it is over the limit of %zu MiB; send or ask for less at a time",
                 MESSAGE_MAX_BYTES / MIB);
    salvage(reader, outline, MCP_INVALID_REQUEST, message);
    message->fault.is_too_long = true;
}

bool mcp_read(struct mcp_reader *reader, struct span *input, struct mcp_message *message) {
    struct span line;
    enum line_kind kind;
    reader->lines.max_bytes = reader->max_bytes != 0 ? reader->max_bytes : MESSAGE_MAX_BYTES;
    buf_clear(&reader->mended);
    do
        kind = lines_next(&reader->lines, input, &line);
    while (kind == LINE_WHOLE && !reader->keeps_blank_lines && text_trim(line).len == 0);
    if (kind == LINE_NONE)
        return false;
    if (reader->bad_utf8 == MCP_UTF8_MEND)
        line = mend_utf8(line, &reader->mended);
    if (kind == LINE_WHOLE)
        read_whole_line(reader, line, message);
    else
        read_outline(reader, line, message);
    return true;
}

bool mcp_reader_is_overflowing(const struct mcp_reader *reader) {
    return reader->lines.overflowed && !reader->lines.delivered;
}

void mcp_reader_free(struct mcp_reader *reader) {
    lines_free(&reader->lines);
    reader->lines = (struct lines){0};
    buf_free(&reader->mended);
    buf_free(&reader->salvaged);
}
