/* Errors travel up as -1 (or NULL) with a message, and gain context on the way. A caller that has
 * no use for the message passes NULL for `err`. So a function that decides something from a
 * callee's error gives the callee an error of its own. */
#pragma once

#include "base/span.h"

/* What code may decide by. The text is only for people. */
enum error_kind {
    ERROR_OTHER,
    ERROR_NOT_FOUND,   /* the thing that was named does not exist */
    ERROR_UNAVAILABLE, /* it cannot be reached now; later, or another way, may work */
    ERROR_DENIED,      /* a login is missing or wrong */
    ERROR_UNSUPPORTED, /* the engine or a tool lacks a feature */
    ERROR_TAMPERED,    /* contents differ from their digest; never try another way */
    ERROR_TRY_AGAIN,   /* a second attempt can mend what the first ran into */
};

struct error {
    char text[1024]; /* "CAUSE" or "CAUSE; FIX"; no final full stop or newline */
    enum error_kind kind;
    size_t fix_at; /* where FIX begins in `text`; 0 if there is none */
};

/* Each of these macros yields -1, in a way that the compiler and the analyser can see. Their
 * arguments may point into the error itself. */

/* A new error. The fix is whatever follows the first "; " in the format, not in an argument. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
#define error_set_kind(err, kind, ...) (error_format(err, __VA_ARGS__), error_mark(err, kind))
/* A new error that ends in ": " and the text of errno, which it preserves. */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_result())
/* Puts context and ": " before the message. The kind and the fix stay. */
#define error_wrap(...) (error_format_context(__VA_ARGS__), error_result())
/* Puts "; " and a fix behind the message. The kind stays. */
#define error_add_fix(...) (error_format_fix(__VA_ARGS__), error_result())
#define error_no_memory(err) error_set(err, "out of memory")

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_context(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_fix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_result(void) {
    return -1;
}

/* Sets the kind of the error that is there. */
static inline int error_mark(struct error *err, enum error_kind kind) {
    if (err != NULL)
        err->kind = kind;
    return -1;
}

/* Passes on an error that was caught in a variable. */
static inline int error_copy(struct error *err, const struct error *caught) {
    if (err != NULL)
        *err = *caught;
    return -1;
}

/* The whole message; "" for NULL. */
static inline const char *error_text(const struct error *err) {
    return err != NULL ? err->text : "";
}

/* The message's two parts. The fix is NULL if there is none. */
struct span error_cause(const struct error *err);
const char *error_fix(const struct error *err);
