/* Trees of files for tests that are driven by tables. */
#pragma once

#include "base/buf.h"

/* Makes a scratch folder that is the home folder and the current one. Each pair is a path in it and
 * that file's text; a text that starts with "#!" or ELF's mark makes the file executable. */
const char *file_tree_make(const char *const (*files)[2], size_t count);
void file_tree_write(const char *path, const char *text);
/* Appends the text with % for that folder. */
void file_tree_shorten(const char *text, struct buf *out);
/* The reverse. The caller frees it. */
char *file_tree_expand(const char *text);
