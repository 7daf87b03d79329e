/* The command lines of npx, uvx and `docker run`. A flag that is not known here could change what
 * runs, so it is a reason to leave the entry alone. */
#pragma once

#include "clients/conversion.h"

/* Reads `old` for the source, the server's own arguments, its variables and, with docker, its
 * mounts. */
int convert_runner(struct conversion *conversion, struct error *err);
