/* A server's permissions as short sentences, which read the same on every machine. */
#pragma once

#include "spec/specset.h"

/* Appends them, sorted. `entry` is the server's own. */
int grants_list(const struct specset *specset, const struct entry *entry, const struct spec *spec,
                struct strv *grants, struct error *err);

/* Whether `approved` has this grant, or a wider one of its kind. */
bool grants_cover(const struct strv *approved, const char *grant);
