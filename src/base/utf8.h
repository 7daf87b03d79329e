/* UTF-8 as RFC 3629 has it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include "base/buf.h"

#define UTF8_MAX_BYTES 4
#define UTF8_REPLACEMENT 0xFFFDU
#define UTF8_REPLACEMENT_TEXT "\xEF\xBF\xBD"

/* Reads the first character. Returns its length, or 0 if the text is empty, cut or malformed. */
size_t utf8_decode(struct span text, uint32_t *code);
/* Returns the length written. A code that is no character becomes U+FFFD. */
size_t utf8_encode(uint32_t code, char out[UTF8_MAX_BYTES]);
bool utf8_is_valid(struct span text);
/* At most `max_bytes` from the start, not ending inside a character. */
struct span utf8_head(struct span text, size_t max_bytes);
/* Appends the text, with U+FFFD in place of each byte that is not UTF-8. */
void utf8_put_mended(struct buf *out, struct span text);
