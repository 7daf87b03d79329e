/* Mounts that are made inside another, to close a part of it. */
#pragma once

#include "spec/mount.h"

/* The mount through which the box sees `target`, or NULL. */
const struct mount *inner_mounts_at(const struct mounts *mounts, const char *target);

/* Mounts `rest` ("/...") of the mount `outer` over itself, read-only, unless the box sees something
 * else there or cannot write to it anyway. */
int inner_mounts_protect(struct mounts *mounts, size_t outer, const char *rest, struct error *err);

/* Mounts each folder above `rest` over itself, since a box could otherwise rename that folder. */
int inner_mounts_pin(struct mounts *mounts, size_t outer, const char *rest, struct error *err);
