/* The logins that `docker login` has stored: in its config.json, or with a helper program. */
#pragma once

#include "base/buf.h"

/* Appends the header that gives the engine the login for `host`; `header` should be secret.
 * 1 if there is a login, 0 if there is none, or -1 if it cannot be read. */
int docker_login_header(const char *host, struct buf *header, struct error *err);
