/* Small jobs on text. */
#pragma once

#include "base/buf.h"

/* New strings, which the caller frees. Only in the init can they be NULL (see memory.h). */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_copy(struct span text);

/* Takes what precedes the first `separator` (or all) off `rest`. False once nothing is left;
 * a separator at the very end yields no empty last part. */
bool text_split(struct span *rest, char separator, struct span *part);
/* What precedes the first of `stops`, or all of the text: text_before("A=b", "=") is "A". */
struct span text_before(const char *text, const char *stops);
/* Turns each CR and LF into a space. In valid JSON they can only be white space. */
void text_join_lines(struct buf *text);
/* Without the spaces, tabs and line ends around it. */
struct span text_trim(struct span text);
/* Without the byte order mark that some editors put at the start of a file. */
struct span text_without_bom(struct span text);
bool text_ends(const char *text, const char *suffix);
/* As span_is and span_starts, but the case of ASCII letters makes no difference. */
bool text_is_in_any_case(struct span text, const char *word);
bool text_starts_in_any_case(struct span text, const char *prefix);
/* Unlike strchr, it finds no NUL among the bytes. */
bool text_is_one_of(char byte, const char *bytes);
/* Whether every byte is from '!' to '~', and none is among `refused`. An empty text passes. */
bool text_is_visible_ascii(struct span text, const char *refused);

/* False unless the text is only digits and is at most `max`. */
bool text_to_uint(struct span text, uint64_t max, uint64_t *out);
/* False unless the text is true, false, yes, no, on or off, in any case. */
bool text_to_bool(const char *text, bool *out);
/* 0 to 15, or -1 for what is not a hexadecimal digit. */
int text_hex_value(char digit);
void text_put_hex(struct buf *out, const unsigned char *bytes, size_t count);
/* Appends a host as it stands before ":PORT": an IPv6 address gets brackets. */
void text_put_host(struct buf *out, const char *host);

bool text_drives_a_terminal(uint32_t code);
/* Appends untrusted text so that it cannot drive a terminal: controls, direction overrides and
 * bytes that are not UTF-8 are spelled out as \xNN or \uNNNN. Tabs and newlines stay. */
void text_put_safe(struct buf *out, struct span text);
/* The same, with tabs and newlines spelled out too, so that it cannot pose as another line. */
void text_put_safe_line(struct buf *out, struct span text);

/* Looks for the likeliest meaning of a mistyped word. Start with {.word = ...}. */
struct suggestion {
    const char *word;
    const char *best; /* a borrowed candidate; NULL while none is close */
    size_t distance;
};
void suggestion_consider(struct suggestion *suggestion, const char *candidate);
