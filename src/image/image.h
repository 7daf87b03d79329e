/* An image that the engine has. */
#pragma once

#include "engine/engine.h"

struct image {
    char tag[512];
    char id[128];     /* opaque */
    char source[32];  /* "nix", "registry", "docker", or "" if nothing says */
    char digest[512]; /* REPOSITORY@sha256:HEX if it came from a registry, else "" */
    struct strv volumes;
    cJSON *details; /* all that the engine says of it */
};

/* What a source returns when it cannot be reached or has no such image, so that the next may be
 * tried. `err` says why. Any other failure is -1, and ends the search. */
#define IMAGE_UNAVAILABLE (-2)

#define AUTO_IMAGE AUTO(image_free)

/* 1 with *image filled in, 0 if the engine does not have it, or -1. */
int image_find(const struct engine *engine, const char *tag, struct image *image,
               struct error *err);
/* Our own images have such names, as do those that `podman build` makes. Podman and the containerd
 * store list a digest for them, which no registry has. */
bool image_is_local_name(const char *name);
/* Gives the image `name` the name `tag` too. Both have to pass reference_parse. */
int image_tag(const struct engine *engine, const char *name, const char *tag, struct error *err);
void image_free(struct image *image);
