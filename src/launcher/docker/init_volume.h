/* The init reaches a container as a read-only volume that is named by the init's hash. The volume
 * is filled through the engine alone, with no host path, so this works on an engine inside a VM. */
#pragma once

#include "launcher/docker/docker.h"

/* Makes and fills the volume if it is absent. One that `may_be_empty` is looked into as well. */
int init_volume_ensure(const struct docker *docker, const struct box_config *config,
                       bool may_be_empty, struct error *err);
