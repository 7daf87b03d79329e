/* Large messages are nearly all string, so this sets the relay's throughput. For json.h alone. */
#pragma once

#include <string.h>

#include "base/common.h"

typedef unsigned char json_block __attribute__((vector_size(16)));

/* Whether each of 16 bytes may follow the one before it, in a string that goes on. Rarer escapes
 * count as a no. So does a doubled backslash, which makes every backslash here begin an escape. */
static inline bool json_block_is_plain(const char *before) {
    json_block earlier;
    json_block next;
    memcpy(&earlier, before, sizeof earlier);
    memcpy(&next, before + 1, sizeof next);
    json_block is_escaped = (json_block)(earlier == '\\');
    json_block is_quote = (json_block)(next == '"');
    json_block is_common = is_quote | (json_block)((next == 'n') | (next == 't') | (next == 'r'));
    json_block faults =
        (json_block)(next < 0x20) | (is_escaped & ~is_common) | (~is_escaped & is_quote);
    uint64_t halves[2];
    memcpy(halves, &faults, sizeof halves);
    return (halves[0] | halves[1]) == 0;
}

/* Passes over valid characters of a string, as many as is quick; perhaps none. `at` is inside the
 * string and not within an escape, and so is the result. */
static inline const char *json_skim(const char *at, const char *end) {
    const char *last = at;
    if (at == end || (unsigned char)*at < 0x20 || *at == '"')
        return at;
    while ((size_t)(end - last) > sizeof(json_block) && json_block_is_plain(last))
        last += sizeof(json_block);
    return *last == '\\' ? last : last + 1;
}
