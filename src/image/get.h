/* From any source, a built-in included, to an image in the engine.
 * The engine holds all the state: an image's tag is a hash of what was asked for, so a source is
 * resolved once, and asking again needs no network. */
#pragma once

#include "image/image.h"
#include "spec/source.h"

/* 1 with *image filled in, 0 if it has yet to be made, or -1. Sets image->tag either way.
 * Without an engine (NULL) it only does that. */
int image_find_source(const struct engine *engine, const struct source *source, struct image *image,
                      struct error *err);

/* Finds the image, or has a worker make it (see worker.h) and shows the progress. */
int image_get(const struct engine *engine, const struct source *source, enum refresh refresh,
              struct image *image, struct error *err);
/* The same, where `origin` takes the place of MCP_BOX_SOURCE unless it is NULL. */
int image_get_from(const struct engine *engine, const struct source *source, enum refresh refresh,
                   const char *origin, struct image *image, struct error *err);

/* Has the image serve as that of `pinned` too, which is its source with its own pin. */
int image_keep(const struct engine *engine, const struct source *pinned, const struct image *image,
               struct error *err);

/* The worker's side of image_get. */
int image_get_as_worker(const struct strv *words, struct error *err);
