/* From a built-in's name to an image in the engine. */
#pragma once

#include "image/image.h"

enum refresh {
    REFRESH_NEVER,  /* an image that is there will do */
    REFRESH_CACHED, /* get it again, from whatever is cached */
    REFRESH_AFRESH, /* get it again, with newer packages */
};

/* Names the only source to try. The worker inherits it. */
#define SOURCE_VARIABLE "MCP_BOX_SOURCE"
bool resolver_is_source(const char *name);

/* Takes the first that applies: the engine's image for this recipe, Nix, the pinned digest, the
 * Dockerfile. A source that is unavailable is passed over; altered content is an error. */
int resolver_get(const struct engine *engine, const char *name, enum refresh refresh,
                 struct image *image, struct error *err);

/* The worker's side; `words` are those that resolver_get gave acquire_shared. */
int resolver_work(const struct strv *words, struct error *err);
