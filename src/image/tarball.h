/* Tar archives of any size, written as they are read. Owners and times are fixed. */
#pragma once

#include "engine/engine.h"

struct tarball;

/* Adds the entries. */
typedef int (*tarball_filler)(struct tarball *tarball, void *context, struct error *err);

int tarball_add_file(struct tarball *tarball, const char *path, struct span bytes, bool executable,
                     struct error *err);
int tarball_add_link(struct tarball *tarball, const char *path, const char *target,
                     struct error *err);
int tarball_add_folder(struct tarball *tarball, const char *path, struct error *err);
/* Adds what is at an absolute path on disk, and all below it, under the same name. Links are not
 * followed. */
int tarball_add_disk(struct tarball *tarball, const char *path, struct error *err);

int tarball_write(int fd, tarball_filler fill, void *context, struct error *err);

/* Makes the call that `body` is given to, with the archive as its body. */
typedef int (*tarball_sender)(struct engine_call *body, void *context, struct error *err);
/* `fill` runs on a thread of its own meanwhile. If it fails the request is broken off, so the
 * engine never takes part of an archive for the whole. */
int tarball_send(tarball_filler fill, tarball_sender send, void *context, struct error *err);
