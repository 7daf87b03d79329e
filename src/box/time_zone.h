/* A box's time zone: the one that its TZ names, or else the host's. */
#pragma once

#include "os/time_zone.h"
#include "spec/spec.h"

/* Warns of a TZ that names no zone. The caller frees the zone. */
void box_time_zone_choose(const struct spec *spec, struct time_zone *zone);

/* Whether the box should have scratch space at ZONE_DIR, for the zone's file. */
bool box_time_zone_needs_folder(const struct time_zone *zone, const struct mounts *mounts);

/* Appends the zone, if there is one, to the init's set-up. */
void box_time_zone_put_setup(const struct time_zone *zone, struct buf *setup);
