/* Asks the engine what an image has at a path. */
#pragma once

#include "launcher/docker/docker.h"

/* For both, see struct launcher_ops. */
bool docker_image_has_path(struct launcher *launcher, const struct box_config *config,
                           const char *path);
int docker_read_image_path(struct launcher *launcher, const struct box_config *config,
                           const char *path, size_t max_bytes, struct buf *archive,
                           struct error *err);
