/* How a lock of version 1 stores grants: one short text for each, in its `permissions`.
 *
 * The texts read like English, but they are a frozen format that released locks hold. Never reword
 * one, and never compare two: read them into grants, and compare those. */
#pragma once

#include "spec/grant.h"
#include "spec/specset.h"

/* Appends the spec's grants as the lock stores them, sorted. `own` is the server's entry, which
 * decides how paths are spelled. Fails if the format has no text for one of them. */
int permissions_write(const struct specset *specset, const struct entry *own,
                      const struct spec *spec, struct strv *texts, struct error *err);

/* Appends the grant that a text stands for, with its paths as they are spelled there. False, with
 * nothing appended, for a text that is not of the format. */
bool permission_read(const char *text, struct grants *grants);
