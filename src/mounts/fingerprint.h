/* A digest of what a protected path holds, so that a change is judged by content. */
#pragma once

#include "os/sha256.h"

#define FINGERPRINT_MAX_ENTRIES 1024
#define FINGERPRINT_MAX_BYTES MIB

/* Covers a file's bytes and whether it is executable, a link's text, or those of all that is in a
 * folder, by name. Of a `.git` folder it covers only the config files and the hooks.
 *
 * The path is not to be trusted: no link in it is followed, and the work is bounded. A folder's own
 * files come before its subfolders, and entries past the limit are left out. A file that is past
 * the limit on bytes, or cannot be read, counts by its size and times.
 *
 * Set `distrusts_cache` in a folder that ignores case: see platform_drop_cache. */
struct digest fingerprint_of(const char *path, bool distrusts_cache);
