/* What an image archive held, and whether that adds up to the image which it describes. */
#pragma once

#include "base/strv.h"
#include "os/sha256.h"

/* Bounds on memory. Engines allow 127 layers, and an archive has up to three files for each. */
#define INVENTORY_MAX_FILES 1024
#define INVENTORY_MAX_NAME_BYTES 512
#define INVENTORY_MAX_JSON_BYTES MIB /* of one document */
#define INVENTORY_MAX_KEPT_BYTES (4 * MIB)

/* Where the file at an index, and the image's settings, are in the archive that we write. */
#define INVENTORY_FILE_FORMAT "file-%zu"
#define INVENTORY_CONFIG "config.json"

struct inventory_file {
    char *path;   /* tidy and absolute */
    char *target; /* the same, if it is a link */
    struct digest digest;
    bool is_compressed;
    struct buf json; /* its contents, if they look like JSON */
};

struct inventory {
    struct inventory_file files[INVENTORY_MAX_FILES];
    size_t len;
};

/* Checks the settings and each layer against their digests. Then writes the settings with
 * `source` as a label and no build triggers, and a manifest whose only tag is `tag`. */
int inventory_conclude(const struct inventory *inventory, const char *tag, const char *source,
                       struct buf *config, struct buf *manifest, struct error *err);
void inventory_free(struct inventory *inventory);
