/* Where an image keeps what it runs, as far as its configuration says. */
#pragma once

#include "image/image.h"
#include "mounts/real_path.h"

/* The caller frees `places`. */
void image_find_places(const struct image *image, struct image_places *places);
