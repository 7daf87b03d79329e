/* Macros that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define MCP_BOX_VERSION "0.1.0"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Runs `release(&variable)` when the variable leaves scope. Initialise it where it is declared. */
#define AUTO(release) __attribute__((cleanup(release)))

static inline void auto_free(void *slot) {
    free(*(void **)slot);
}
#define AUTO_FREE AUTO(auto_free)

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}
