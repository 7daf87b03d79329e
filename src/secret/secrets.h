/* Gets the values of a spec's secrets, on the host, just before the box starts. */
#pragma once

#include "spec/spec.h"

#define SECRET_MAX_BYTES (64 * KIB)

/* Appends NAME=VALUE and a NUL for each to `values`, which should be marked secret. No error
 * message holds a value. `mounts` have real sources. */
int secrets_fetch(const struct spec *spec, const struct mounts *mounts, struct buf *values,
                  struct error *err);
