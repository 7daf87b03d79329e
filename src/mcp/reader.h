/* Turns a stream of bytes into messages, one a line. It holds at most one line in memory. */
#pragma once

#include "base/lines.h"
#include "mcp/message.h"

/* What becomes of a line with bytes that are not UTF-8. */
enum mcp_bad_utf8 {
    MCP_UTF8_PASS,
    MCP_UTF8_MEND, /* each such byte becomes U+FFFD */
    MCP_UTF8_REFUSE,
};

/* {0} is a reader; the owner may set the first three members. */
struct mcp_reader {
    size_t max_bytes; /* of a line; 0 for MESSAGE_MAX_BYTES */
    enum mcp_bad_utf8 bad_utf8;
    bool keeps_blank_lines; /* as unreadable messages, instead of skipping them */

    struct lines lines;
    struct buf mended;
    struct buf salvaged; /* what a fault's id lies in */
    struct error why;
};

/* Takes bytes off `input` up to the end of the next message, which may be an unreadable one. False
 * once the input is used up. The message is borrowed from the reader and the input until the next
 * call. At the end of the stream, pass one newline to collect an unfinished line. */
bool mcp_read(struct mcp_reader *reader, struct span *input, struct mcp_message *message);

/* Whether an unfinished line is over the limit. It is refused when it ends, which may be never. */
bool mcp_reader_is_overflowing(const struct mcp_reader *reader);

/* Drops any unfinished line. The reader keeps its settings, and can start on another stream. */
void mcp_reader_free(struct mcp_reader *reader);
