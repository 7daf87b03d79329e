/* Finds what fetching a secret reads and runs on the host. */
#pragma once

#include "mounts/path_scan_add.h"

/* Notes what secrets are read from, and what their commands run. */
void path_scan_secrets(struct path_scan *scan);
