/* Finds the protected paths from the host's side, as any file that it uses may lead into a mount.
 */
#pragma once

#include "mounts/path_scan_add.h"

/* Notes what mcp-box loads or runs, and what the links in sensitive places lead to. */
void path_scan_host(struct path_scan *scan);
