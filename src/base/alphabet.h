/* The ASCII characters that names, versions and paths are checked against. */
#pragma once

#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALNUM LETTERS DIGITS

/* Whether each byte of the text is one of `allowed`. That is true of an empty text. */
static inline bool is_made_of(struct span text, const char *allowed) {
    for (size_t i = 0; i < text.len; i++)
        if (!text_is_one_of(text.ptr[i], allowed))
            return false;
    return true;
}

/* The same, and it starts with a letter or a digit, so no program takes it for a flag or a path. */
static inline bool is_word(struct span text, const char *allowed) {
    return text.len > 0 && text_is_one_of(text.ptr[0], ALNUM) && is_made_of(text, allowed);
}
