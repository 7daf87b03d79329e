/* Allocation that cannot fail. Without memory the process says so and ends, as if it were killed:
 * a box ends with its channel, and files are only ever replaced in one step.
 *
 * The init is PID 1 and has to go on. It is compiled with IN_INIT, which leaves out all here
 * that could end it, so that a use of those does not link. In the init a buf or a strv fails, and
 * text_format gives NULL. */
#pragma once

#include "base/common.h"

/* Ends the process. Call it when a library reports that it has no memory. */
_Noreturn void out_of_memory(void);
/* Returns what a library has allocated, unless that is NULL. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));

/* Zeroed memory, which the caller frees. */
void *memory_alloc(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
#define NEW(type) ((type *)memory_alloc(1, sizeof(type)))

/* Makes room for a zeroed item behind the first `len`, and returns the array, which may have moved.
 * The array is NULL or has been allocated by this function alone, which is how it needs no record
 * of its capacity: that is at least the next power of two. `len` may be lowered at any time. */
void *array_grow(void *items, size_t len, size_t item_bytes) __attribute__((returns_nonnull));
/* Appends a zeroed item, counts it in `len`, and yields its address. */
#define ARRAY_ADD(items, len)                                                                      \
    ((items) = array_grow(items, len, sizeof(__typeof__(*(items)))), &(items)[(len)++])

/* For code that the init shares. */
void out_of_memory_unless_init(void);
/* As array_grow, but NULL without memory, and then the old array stands. */
void *array_try_grow(void *items, size_t len, size_t item_bytes);
