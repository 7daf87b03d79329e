/* The host's time zone, and its files of zones. */
#pragma once

#include "base/buf.h"

#define TIME_ZONE_UNNAMED "Local" /* the name of a zone that is known only by its file */

struct time_zone {
    char *name;       /* as TZ takes it, such as Asia/Tokyo or JST-9; NULL if there is none */
    struct buf rules; /* its TZif file; empty if the host has none by that name */
};

/* From TZ, or else /etc/localtime. A host on UTC yields no zone, as that is what a box has anyway.
 */
void time_zone_of_host(struct time_zone *zone);
/* Looks up what somebody gave as TZ. It reads nothing but the host's zone files. */
void time_zone_named(const char *name, struct time_zone *zone);
/* Whether it is neither one of the host's zones, nor a rule or a path. Programs then use UTC. False
 * if the host has no zone files to tell by. */
bool time_zone_is_unknown(const struct time_zone *zone);
void time_zone_free(struct time_zone *zone);
