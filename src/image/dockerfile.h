/* The last resort among image sources: build the embedded Dockerfile in the engine. */
#pragma once

#include "engine/engine.h"
#include "image/build_settings.h"
#include "image/recipe.h"

/* Runs in the acquisition's worker. `afresh` ignores cached layers. */
int dockerfile_build(const struct engine *engine, const struct recipe *recipe, bool afresh,
                     struct error *err);

/* Any build in the engine, with the user's proxy, bases, package indexes and build network. */
struct dockerfile_options {
    const char *dockerfile; /* its path in the context */
    const char *tag;
    const cJSON *labels; /* may be NULL */
    enum build_kind kind;
    bool ignores_cache;
    bool drops_stages; /* removes the images of the stages before the last */
    bool is_quiet;
};

/* `body` is a POST that carries the context. */
int dockerfile_send(const struct engine *engine, const struct dockerfile_options *order,
                    struct engine_call *body, struct error *err);
/* Whether a build failed with this message because the engine could not read its Dockerfile. */
bool dockerfile_needs_buildkit(const char *message);
