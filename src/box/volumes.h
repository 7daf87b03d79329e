/* As in Docker, a named volume starts with what the image has at its path. */
#pragma once

#include "launcher/launcher.h"

/* Makes the folder of each volume that has none yet, if the image has something to put in it. */
int volumes_fill(struct launcher *launcher, const struct box_config *config, struct error *err);
