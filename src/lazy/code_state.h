/* Tells when the user's own code has been edited, so that no answer outlives the code that gave
 * it. */
#pragma once

#include "spec/spec.h"

/* Appends a digest of the names, sizes and times of the code's files; nothing unless the source is
 * a dir: one. Fails if there are too many to look at before each start. */
int code_state_put(const struct spec *spec, struct buf *out, struct error *err);
