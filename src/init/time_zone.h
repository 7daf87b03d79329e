/* Puts the box in the set-up's time zone, also if the image has no file for it. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Sets TZ, and TZDIR if that is needed. Call it after account_create. */
int time_zone_install(struct span setup, struct error *err);
