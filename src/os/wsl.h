/* The Windows side, as seen from a Linux that runs in WSL. */
#pragma once

#include "base/strv.h"

/* The name of the distribution that we run in. NULL outside WSL. */
const char *wsl_distro(void);

/* A path such as C:\Users\me as Linux spells it, for the caller to free. NULL for other text. */
char *wsl_linux_path(const char *text);

/* The user's home folder on Windows. It may ask cmd.exe, once. Borrowed; NULL on failure. */
const char *wsl_windows_home(struct error *err);

/* Appends every folder that is somebody's home on Windows. It runs no program and does not go by
 * WSL's variables, which a client may have dropped. */
void wsl_windows_homes(struct strv *homes);
