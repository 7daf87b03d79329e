/* Cuts a byte stream into newline-ended messages, holding at most one of them in memory. */
#pragma once

#include "base/buf.h"
#include "base/json_skeleton.h"

#define MESSAGE_MAX_BYTES (64 * MIB) /* of one MCP message, without its newline */

/* Start with {.max_bytes = ...}. */
struct lines {
    size_t max_bytes;
    struct buf partial;
    bool delivered; /* `partial` holds the line that was last handed out */
    bool overflowed;
    struct json_skeleton skeleton;
};

enum line_kind {
    LINE_NONE,     /* the input is used up */
    LINE_WHOLE,    /* a line, without its newline */
    LINE_TOO_LONG, /* the skeleton of a line that passed the limit */
};

/* Takes bytes off `input` up to the end of the next line. *line is borrowed until the next call.
 * At the end of the stream, feed one newline to collect an unfinished line. */
enum line_kind lines_next(struct lines *lines, struct span *input, struct span *line);
void lines_free(struct lines *lines);
