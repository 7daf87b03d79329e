/* An image that the engine has. */
#pragma once

#include "engine/engine.h"

struct image {
    char tag[256];
    char id[128];    /* opaque */
    char source[32]; /* "docker", or "" for an image that we did not label */
    struct strv volumes;
};

#define AUTO_IMAGE AUTO(image_free)

/* 1 with *image filled in, 0 if the engine does not have it, or -1. */
int image_find(const struct engine *engine, const char *tag, struct image *image,
               struct error *err);
void image_free(struct image *image);
