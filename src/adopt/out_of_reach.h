/* Servers that start in a box, and so pass a trial, but whose calls need something that no box has
 * by itself. */
#pragma once

#include "adopt/plan.h"

/* Fails for such a server, unless the user's options may supply what it lacks. */
int out_of_reach_check(struct adopt_plan *plan, const struct layer *users_options,
                       struct error *err);
