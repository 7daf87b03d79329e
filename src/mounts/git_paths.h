/* Finds where git keeps what it runs and obeys. What is read here can only add protection, is never
 * shown, and is never reached through a symlink in a mount. */
#pragma once

#include "mounts/path_scan_add.h"

/* Notes what git would run or obey for the repository, if any, whose top is `folder`. */
void path_scan_repository(struct path_scan *scan, const char *folder, int depth);
/* The same for the user's and the machine's git config. */
void path_scan_git_config(struct path_scan *scan, const char *folder);
