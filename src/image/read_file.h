/* Looks at an image's files without running anything in it. */
#pragma once

#include "engine/engine.h"

#define MANIFEST_PATH "/opt/mcp-box.json"

/* Refuses an image in which the init's folder is a link or a file: the engine would mount our init
 * wherever that leads, and the same name could later lead to a program of the image's.
 * Refuses one with a volume at a relative path too, which the engine would put on its disk. */
int image_vet(const struct engine *engine, const char *image, struct error *err);

/* What an installer left at MANIFEST_PATH; the caller deletes it. NULL on failure. */
cJSON *image_read_manifest(const struct engine *engine, const char *image, struct error *err);

/* False also if that cannot be found out. */
bool image_lacks_file(const struct engine *engine, const char *image, const char *path);
