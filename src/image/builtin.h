/* The origins of a built-in's image: Nix, the digest that a release has pinned, and the Dockerfile.
 * builtin_make tries them in that order. One that is unavailable is passed over, but altered
 * content is an error. */
#pragma once

#include <stdbool.h>

/* Whether it is "nix", "registry" or "docker". */
bool builtin_is_origin(const char *name);
