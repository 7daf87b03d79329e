/* The image that a recipe starts from. */
#pragma once

#include "image/image.h"
#include "image/recipe.h"
#include "spec/source.h"

/* The name of the Dockerfile's argument that takes the base. */
const char *base_argument(const struct recipe *recipe);
/* The base that an MCP_BOX_BASE_* setting gives this recipe, or NULL. */
const char *base_from_setting(const struct recipe *recipe);

/* Chooses the base: the source's own, else the setting's, else the one for the source's Python,
 * else the Dockerfile's. `source` may be NULL. Pulls it if the engine lacks it, and with `afresh`
 * also if the user did not name it. A build would pull it too, but never with the user's Docker
 * login. Returns its name for the caller to free, or NULL. Runs in the worker. */
char *base_get(const struct engine *engine, const struct recipe *recipe,
               const struct source *source, bool afresh, struct error *err);
