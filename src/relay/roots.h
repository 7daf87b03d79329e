/* A client's roots are host paths, which mean nothing in a box, or the wrong thing. Roots under a
 * mount get their path in the box, and the rest are dropped. A root never grants anything. */
#pragma once

#include "base/splice.h"
#include "spec/spec.h"

/* `answer` is a roots/list result in the splice's original; `mounts` have real sources.
 * A server with `serves_mounts` lets roots replace the folders in its arguments, so each of those
 * that no root concerns is added, and so is the real path of whatever is in /workspace. */
void roots_translate(struct splice *splice, struct span answer, const struct spec *spec,
                     const struct mounts *mounts);
