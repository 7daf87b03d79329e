/* Asks the engine whether an image has a file or folder. */
#pragma once

#include "launcher/docker/docker.h"

/* See struct launcher_ops. */
bool docker_image_has_path(struct launcher *launcher, const struct box_config *config,
                           const char *path);
