/* A client's roots are host paths, which mean nothing in a box, or the wrong thing. Roots under a
 * mount get their path in the box, and the rest are dropped. A root never grants anything. */
#pragma once

#include "relay/splice.h"
#include "spec/mount.h"

/* `answer` is a roots/list result in the splice's original; `mounts` have real sources. */
void roots_translate(struct splice *splice, struct span answer, const struct mounts *mounts);
