/* Adds to an image what a source asks for with `packages`, and what every package may expect.
 * Each addition is an image of its own, named by a hash of what it adds and of the image beneath.
 * So servers that ask for the same share it. All of this runs in the worker.
 *
 * The caller frees each result. An image's name is NULL after a failure. */
#pragma once

#include "image/job.h"
#include "image/recipe.h"

#define ADDITIONS_REPOSITORY IMAGE_REPOSITORY "additions"
#define ZONES_PATH "/usr/share/zoneinfo"

/* Where this machine's time zones really are; NULL if it has none. */
char *additions_find_zones(void);

/* `parent` with the source's Debian and Nix packages. */
char *additions_add_packages(const struct image_job *job, const char *parent, struct error *err);

/* What `recipe` should install the source on: its base, with time zones and those packages. */
char *additions_prepare_base(const struct image_job *job, const struct recipe *recipe,
                             struct error *err);
