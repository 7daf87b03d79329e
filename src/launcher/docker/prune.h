/* Removes dead containers, superseded images and init volumes; only those with our labels. */
#pragma once

#include "launcher/docker/docker.h"

int docker_prune(struct launcher *launcher, const struct prune_options *options, struct error *err);
