/* What a dir: source adds to its spec. */
#pragma once

#include "spec/spec.h"

/* Mounts the code read-only, and has its manifests protected from the box's writable mounts. It
 * does nothing for another kind of source. */
int own_mount_add(struct spec *spec, struct error *err);
