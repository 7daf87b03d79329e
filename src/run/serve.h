/* Runs a gateway on this process's stdin, stdout and stderr. */
#pragma once

#include "base/strv.h"

/* Each server is `mcp-box run NAME` followed by `flags`. Returns the status to exit with, once
 * every box has ended, or -1. */
int serve_run(const struct strv *names, const struct strv *flags, struct error *err);
