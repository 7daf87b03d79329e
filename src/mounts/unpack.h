/* Writes a copy of an image's folder on the host. The image is not trusted. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* `archive` is a tar of one folder, as an engine sends it. What that folder holds goes into `top`,
 * an empty folder, and becomes the caller's. Only folders, files and links are made, no link is
 * followed, and no file keeps a set-user-ID bit. Files over `max_bytes` in all are a failure. */
int unpack_folder(struct span archive, const char *top, size_t max_bytes, struct error *err);
