/* Reads an adopted entry back, so that `adopt` can add options to it. */
#pragma once

#include "adopt/plan.h"

/* Fills in the plan's `conversion` and `server`. */
int adopt_amend_read(struct adopt_plan *plan, struct span key, struct span entry_json,
                     struct error *err);
