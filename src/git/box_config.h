/* The settings that git has in a box: the person's name, and those that decide what a commit holds.
 * None that names a program or holds a credential is passed on. */
#pragma once

#include "git/repository.h"

/* Writes the config and what goes with it into a new git folder. The box will see the repository's
 * objects at `objects_target`. Tells `repository` the person's name, and warns if there is none. */
int box_config_write(const struct repository *repository, int folder, const char *objects_target,
                     struct error *err);
