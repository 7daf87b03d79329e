/* What a box gets in place of a key. */
#pragma once

#include "base/buf.h"

/* How many bytes at the start of a key only say what kind it is, such as "sk_live_". Pure. */
size_t placeholder_prefix_len(struct span key);

/* Appends random text with the key's public prefix, length and separators, since clients check
 * those. Fails if the key has nothing else. */
int placeholder_make(struct span key, struct buf *out, struct error *err);
