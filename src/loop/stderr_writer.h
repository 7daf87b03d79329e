/* Text for a person, on its way to our stderr. Escapes are defused. If nobody reads our stderr the
 * excess is dropped, so that it never stalls the protocol. */
#pragma once

#include "base/buf.h"
#include "loop/stream.h"

/* Start with {.stream = ...}. */
struct stderr_writer {
    struct stream *stream;
    size_t dropped_bytes; /* that the reader has not been told of */
    size_t reserve_spent; /* on lines, since the backlog grew too long for text */
    bool is_mid_line;
    /* How many bytes of "mcp-box:" the server's line has matched; SIZE_MAX once it has differed. */
    size_t like_ours;
};

/* The server's text. A line that begins as ours do is marked as the server's. */
void stderr_writer_put(struct stderr_writer *writer, struct span text);
/* A line of our own. Some room is kept for these, so that a flood does not hide its own cause. */
void stderr_writer_line(struct stderr_writer *writer, const char *prefix, struct span line);
/* The same, after "mcp-box: ". On the event loop, this takes the place of `say`. */
void stderr_writer_say(struct stderr_writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Says what has been dropped, if nothing has come since to carry the news. */
void stderr_writer_finish(struct stderr_writer *writer);
