/* The user's own code. Its image holds only its dependencies; the code itself is mounted. */
#pragma once

#include "image/image.h"
#include "os/sha256.h"
#include "spec/spec.h"

/* In a pin: the digest of the manifests that its packages were resolved from. */
#define PIN_MANIFESTS "manifests"

/* Gives the digest of all in the source's folder that decides what its image holds, and the name of
 * the recipe for its language. `recipe` may be NULL. */
int dir_source_identify(const struct source *source, struct digest *digest, const char **recipe,
                        struct error *err);

/* As image_metadata_command. */
int dir_source_command(const struct spec *spec, struct strv *command, const char **folder,
                       struct error *err);

/* Has an empty folder cover the code's node_modules, which may be for another system. */
void dir_source_cover_modules(const struct spec *spec, struct image *image);
