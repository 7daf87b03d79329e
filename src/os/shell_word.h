#pragma once

#include "base/buf.h"

/* Appends `word` so that a POSIX shell, or fish, reads it back as one argument. */
void shell_word_put(struct buf *out, const char *word);
