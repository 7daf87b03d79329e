/* The images that our Dockerfiles start from. */
#pragma once

#include "engine/engine.h"
#include "image/recipe.h"

/* Pulls each base of the recipe that the engine lacks; with `afresh`, also each that the user did
 * not choose. A build would pull them too, but never with the user's Docker login.
 * Runs in the worker. */
int bases_get(const struct engine *engine, const struct recipe *recipe, bool afresh,
              struct error *err);
