/* Reads git's config syntax from memory. libgit2's reader would open files by itself, following
 * includes and symlinks that a box may have planted, and costs milliseconds to start. */
#pragma once

#include "base/strv.h"

/* Appends every value of `key` in any section called `section`, whatever its subsection. */
void gitconfig_values(struct span text, const char *section, const char *key, struct strv *values);
