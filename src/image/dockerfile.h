/* The last resort among image sources: build the embedded Dockerfile in the engine. */
#pragma once

#include "engine/engine.h"
#include "image/recipe.h"

/* Runs in the acquisition's worker. `afresh` ignores cached layers. */
int dockerfile_build(const struct engine *engine, const struct recipe *recipe, bool afresh,
                     struct error *err);
