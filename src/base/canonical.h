/* One spelling for a JSON value, so that equal values have equal bytes: no white space, members
 * sorted, strings escaped one way. Numbers keep their digits. Characters that a reader could not
 * see are always escaped, so the text is also safe to review and to print. */
#pragma once

#include "base/json.h"

/* `value` came from json_parse. Fails if an object repeats a key, as readers differ on that. */
int canonical_put(struct buf *out, struct span value, struct error *err);
/* The same for JSON that has just been written into `text`, which it checks and parses. */
int canonical_put_text(struct buf *out, const struct buf *text, struct error *err);
/* Whether two values mean the same, whatever their order, spacing and escapes. SPAN_NONE equals
 * only itself, and so does a value that repeats a key. */
bool canonical_equal(struct span a, struct span b);
/* Orders two keys, quotes included, as canonical_put does. */
int canonical_compare(struct span a, struct span b);
