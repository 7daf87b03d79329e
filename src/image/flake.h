/* The first choice among image sources: have Nix build the embedded flake. */
#pragma once

#include "image/image.h"
#include "image/recipe.h"

/* Runs in the acquisition's worker. Returns 0, IMAGE_UNAVAILABLE or -1. */
int flake_build(const struct engine *engine, const struct recipe *recipe, struct error *err);
