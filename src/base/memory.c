#include "base/memory.h"

#include <string.h>
#include <unistd.h>

void *array_try_grow(void *items, size_t len, size_t item_bytes) {
    if (len > SIZE_MAX / 2 / item_bytes)
        return NULL;
    bool is_full = (len & (len - 1)) == 0;
    if (is_full)
        items = realloc(items, (len > 0 ? 2 * len : 1) * item_bytes);
    if (items != NULL)
        memset((char *)items + len * item_bytes, 0, item_bytes);
    return items;
}

void out_of_memory_unless_init(void) {
#ifndef IN_INIT
    out_of_memory();
#endif
}

#ifndef IN_INIT

#define OUT_OF_MEMORY_STATUS 125 /* as for any failure of our own */

/* Not abort(), whose core dump would hold secrets. */
void out_of_memory(void) {
    static const char message[] = "mcp-box: out of memory\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(OUT_OF_MEMORY_STATUS);
}

void *memory_check(void *allocated) {
    if (allocated == NULL)
        out_of_memory();
    return allocated;
}

void *memory_alloc(size_t count, size_t item_bytes) {
    return memory_check(calloc(count > 0 ? count : 1, item_bytes));
}

void *array_grow(void *items, size_t len, size_t item_bytes) {
    return memory_check(array_try_grow(items, len, item_bytes));
}

#endif
