/* The embedded files that a built-in image is made from. */
#pragma once

#include "base/error.h"
#include "os/assets.h"
#include "os/sha256.h"

#define LABEL_RECIPE "mcp-box.recipe" /* on our images: the built-in's name */
#define LABEL_SOURCE "mcp-box.source" /* on our images: where this one came from */
#define IMAGE_REPOSITORY                                                                           \
    "localhost/mcp-box/" /* no registry serves it, so nothing can pose as it                       \
                          */

struct recipe {
    char name[64];
    struct span sources; /* images/NAME/sources: path prefixes, one a line */
    struct digest hash;
    char tag[128]; /* carries the hash, so an upgrade never runs a stale image */
};

int recipe_open(const char *name, struct recipe *recipe, struct error *err);
bool recipe_includes(const struct recipe *recipe, const struct asset *asset);
