#pragma once

#include "base/error.h"

#define ACCOUNT_HOME "/run/home"
#define ACCOUNT_DIR "/run/mcp-box"

/* Gives our UID a name and a writable home, without which git, npm and Python fail: sets USER,
 * LOGNAME and HOME, and writes the passwd and group files that our own images link to. */
int account_create(struct error *err);
