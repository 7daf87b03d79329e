/* Finds other programs, also when a desktop client has given us a bare PATH or none. */
#pragma once

#include "base/error.h"

/* Looks in PATH, then in `places` (folders, which may start with "~", ended by NULL), then in the
 * system's usual folders. Never in the current folder. The caller frees the path; NULL if absent.
 */
char *program_find(const char *name, const char *const *places);
