/* Replaces secrets' values with [secret:NAME] in what leaves a box. This stops accidents; a server
 * that means to leak can encode. */
#pragma once

#include "base/secret_match.h"
#include "base/splice.h"

/* Masks the strings and numbers in a part of the splice's original, which is JSON and stays so. The
 * part does not begin or end inside one. */
void redact_json(const struct redactor *redactor, struct splice *splice, struct span value);

/* Appends masked text. Unless `is_last`, it stops at what may be the start of a secret.
 * Returns how many bytes it has dealt with; offer the rest again with what follows. */
size_t redact_text(const struct redactor *redactor, struct span text, bool is_last,
                   struct buf *out);

/* Text that comes in pieces. Start with {.held.secret = true}, and free `held` at the end. */
struct redact_stream {
    struct buf held;
};

/* Appends masked text, holding back the start of a secret or of a character until `is_last`. */
void redact_stream_feed(const struct redactor *redactor, struct redact_stream *stream,
                        struct span bytes, bool is_last, struct buf *out);
