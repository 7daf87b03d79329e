/* The folder under which Claude Code files a project's local servers. */
#pragma once

#include "base/error.h"

/* The top of the repository around `folder`, which is a real path; for a linked worktree, that of
 * the main one. Outside a repository, `folder` itself. The caller frees it; NULL on failure. */
char *main_folder_of(const char *folder);
