/* Has Nix build a built-in's image from the embedded flake. */
#pragma once

#include "image/image.h"
#include "image/recipe.h"

/* Runs in the worker. Returns 0, IMAGE_UNAVAILABLE or -1. A Nix with no builder for
 * the engine is tried only if `is_chosen` by the user, whose binary cache may hold the image. */
int builtin_nix_build(const struct engine *engine, const struct recipe *recipe, bool is_chosen,
                      struct error *err);
