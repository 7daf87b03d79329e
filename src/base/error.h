/* Errors travel up as -1 (or NULL) with a message, and gain context on the way. */
#pragma once

#include "base/common.h"

struct error {
    char text[1024]; /* the cause and the fix, for a person; no final full stop or newline */
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_context(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_result(void) {
    return -1;
}

/* Each yields -1. They are macros so that the compiler and the analyser can see that. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
/* Adds ": " and the text of errno, which it preserves. */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_result())
/* Puts context and ": " before the message that is already there. */
#define error_wrap(...) (error_format_context(__VA_ARGS__), error_result())
#define error_no_memory(err) error_set(err, "out of memory")
