/* The last resort among image sources: build the embedded Dockerfile in the engine. */
#pragma once

#include "engine/engine.h"
#include "image/recipe.h"

/* Runs in the acquisition's worker. `afresh` ignores cached layers. */
int dockerfile_build(const struct engine *engine, const struct recipe *recipe, bool afresh,
                     struct error *err);

/* Any build in the engine, with the user's proxy, bases, package indexes and build network. */
struct dockerfile_order {
    const char *dockerfile; /* its path in the context */
    const char *tag;
    const cJSON *labels; /* may be NULL */
    bool ignores_cache;
    bool pulls_bases;  /* unless the user chose them */
    bool drops_stages; /* removes the images of the stages before the last */
    bool is_foreign;   /* not our Dockerfile: it is told the proxy, and no index's address */
    bool is_quiet;
};

/* `body` is a POST that carries the context. */
int dockerfile_send(const struct engine *engine, const struct dockerfile_order *order,
                    struct engine_call *body, struct error *err);
/* Appends the extra certificates that our Dockerfiles expect in ca-bundle.pem; often none. */
int dockerfile_read_ca_bundle(struct buf *bundle, struct error *err);
