/* Reads a spec file, YAML or JSON, into specset entries. Nothing in it takes effect here.
 * An unknown or repeated key is an error, since a typo must not loosen a sandbox. */
#pragma once

#include "spec/specset.h"

#define SPEC_FILE_MAX_BYTES (256 * KIB)
#define SPEC_FILE_VERSION "1"

struct spec_file {
    const char *path;   /* for messages */
    const char *folder; /* where its relative paths start */
    struct span text;
    enum tier tier;
};

int spec_file_read(struct specset *specset, const struct spec_file *file, struct error *err);
