/* `image:` sources, and the digest that holds one.
 * The containerd store lists a digest for every image, also for one that was built here. Such a
 * digest counts once the image has been pulled by it, which leaves a lasting record there. */
#pragma once

#include "image/image.h"
#include "spec/source.h"

/* The image's name, as the user wrote it; borrowed. */
const char *pulled_source_reference(const struct source *source);

/* "sha256:..." under which the source's repository is known to serve the image, or NULL. Borrowed
 * from the image. */
const char *pulled_source_digest(const struct source *source, const struct image *image);

/* For an `image:` source whose digest the engine leaves in doubt, asks the registry, and reads
 * *image again. Returns 0, IMAGE_UNAVAILABLE if the registry does not confirm it, or -1. */
int pulled_source_confirm(const struct engine *engine, const struct source *source,
                          struct image *image, struct error *err);
