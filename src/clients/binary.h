/* How a client's entry names mcp-box. */
#pragma once

#include "base/error.h"

/* An absolute path to this binary that an upgrade leaves in place: a link in PATH, or in a Nix or
 * Homebrew profile, rather than the versioned file behind it. The caller frees it. */
char *binary_lasting_path(struct error *err);

/* Whether a path names one version, and so goes away after an upgrade. */
bool binary_is_versioned(const char *path);
