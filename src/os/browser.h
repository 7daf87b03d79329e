#pragma once

#include "base/common.h"

/* Starts the program in BROWSER, or else the desktop's opener, and does not wait for it. No shell
 * sees the URL, which the caller has checked. False if nothing could be started. */
bool browser_open(const char *url);
