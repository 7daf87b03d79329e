/* Streams an image archive into the engine under a tag of ours, with no copy on disk and its
 * digests checked. After a failure the tag is as it was. Runs in the worker. */
#pragma once

#include "engine/engine.h"

/* `path` is an archive, or an executable script that prints one, which is RUN ON THE HOST. */
int load_file(const struct engine *engine, const char *path, const char *tag, const char *source,
              struct error *err);
