/* What the editors share: a place in a text, and the lines around it. */
#pragma once

#include "base/alphabet.h"
#include "base/buf.h"

#define LAYOUT_MAX_DEPTH 256 /* of nesting; bounds the parsers' stacks */

struct scan {
    const char *at;
    const char *end;
    const char *problem; /* the first thing found wrong; `at` stays near it */
};

/* Starts behind any byte order mark. */
struct scan scan_begin(struct span text);
/* The next byte, or -1 at the end. */
int scan_peek(const struct scan *scan);
bool scan_sees(const struct scan *scan, const char *word);
bool scan_accept(struct scan *scan, const char *word);
/* Takes bytes for as long as they are in `set`. */
struct span scan_run(struct scan *scan, const char *set);
/* Takes `digits` hexadecimal digits. */
bool scan_hex(struct scan *scan, size_t digits, uint32_t *code);
/* Notes the problem and returns false. */
bool scan_fail(struct scan *scan, const char *problem);
/* Turns the problem into an error with its line and column. It quotes nothing from the text,
 * which may hold access tokens. */
int scan_blame(const struct scan *scan, struct span text, struct error *err);

/* The line end that the text uses. */
const char *layout_newline(struct span text);
/* Where the line that holds `at` starts. */
const char *layout_line_start(struct span text, const char *at);
/* The spaces and tabs which that line starts with. */
struct span layout_indent(struct span text, const char *at);
/* Steps back over one line end, if `at` follows one. */
const char *layout_before_newline(struct span text, const char *at);
/* Widens an item between brackets by the comma before it, or else the one behind. One that has its
 * lines to itself takes those too. */
struct span layout_with_comma(struct span text, struct span item);
/* Appends `text` with `with` in place of `part`, which lies in it. */
void layout_splice(struct span text, struct span part, struct span with, struct buf *out);
/* Appends a character as it would stand inside a JSON string. */
void layout_put_code(struct buf *out, uint32_t code);
