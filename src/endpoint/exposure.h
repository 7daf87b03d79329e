/* Notices when a box would be given the files that guard the endpoint. */
#pragma once

#include "endpoint/options.h"
#include "spec/mount.h"

/* `mounts` are those of the server called `server`, with real sources. Warns of a token's file or
 * the TLS key among them. Refuses the folder of tokens, which holds other people's, and in which a
 * box could add a caller at once. */
int exposure_check(const struct endpoint_options *options, const char *server,
                   const struct mounts *mounts, struct error *err);
