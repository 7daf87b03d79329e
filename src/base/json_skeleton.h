/* Keeps the top level of a JSON object that streams past, in fixed memory: nested values and long
 * strings are emptied. {"result":{...},"id":7} leaves {"result":{},"id":7}, which is enough to
 * fail the right request when a message is too large, or too broken, to pass on. */
#pragma once

#include "base/span.h"

/* Start with {0}. */
struct json_skeleton {
    char text[2048];
    size_t len;
    size_t depth;
    size_t string_start; /* where the open string's contents begin in `text` */
    bool in_string;
    bool in_long_string;
    bool after_backslash;
};

void json_skeleton_feed(struct json_skeleton *skeleton, struct span bytes);
/* Untrusted, and not JSON if the input was not: pass it to json_parse. */
struct span json_skeleton_view(const struct json_skeleton *skeleton);
