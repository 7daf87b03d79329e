/* From the mounts that a spec names to those that the engine is given. */
#pragma once

#include "spec/spec.h"

/* Refuses what must not be mounted, and yields the rest with real sources. Changes nothing. */
int mounts_check(const struct spec *spec, struct mounts *real, struct error *err);

/* Creates the workspace and the server's private folders if they are missing. */
int mounts_create(const struct mounts *real, struct error *err);
