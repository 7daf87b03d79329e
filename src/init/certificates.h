/* Extra certificates for the box to trust. */
#pragma once

#include "base/error.h"

/* Has programs trust the certificates in `pem` as well as the image's own, through the variables
 * that OpenSSL, curl, git, Go, Python and Node read. Call it after account_create. */
int certificates_install(const char *pem, struct error *err);
