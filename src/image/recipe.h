/* The embedded files that a built-in image is made from. */
#pragma once

#include "base/error.h"
#include "os/assets.h"
#include "os/sha256.h"

#define LABEL_RECIPE "mcp-box.recipe" /* on our images: the built-in's name */
#define LABEL_SOURCE "mcp-box.source" /* on our images: where this one came from */
/* No registry serves this name, so nothing can pose as one of our images. */
#define IMAGE_REPOSITORY "localhost/mcp-box/"

struct recipe {
    char name[64];
    char dockerfile[96]; /* its path among the assets */
    struct span sources; /* images/NAME/sources: path prefixes, one a line */
    struct digest hash;
    char tag[128]; /* carries the hash, so an upgrade never runs a stale image */
};

int recipe_open(const char *name, struct recipe *recipe, struct error *err);
bool recipe_includes(const struct recipe *recipe, const struct asset *asset);
