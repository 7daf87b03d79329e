#pragma once

#include "base/common.h"

/* Makes room for one more element in an array of `len`, which only this function has allocated.
 * Returns the array, or NULL with the old one intact. Its capacity is the next power of two. */
static inline void *array_grow(void *items, size_t len, size_t item_bytes) {
    if ((len & (len - 1)) != 0)
        return items;
    return len > SIZE_MAX / 2 / item_bytes ? NULL
                                           : realloc(items, (len > 0 ? 2 * len : 1) * item_bytes);
}
