/* Whether a server works on the project that its client starts it in. No entry says so, since a
 * program without a box simply has that folder. */
#pragma once

#include "adopt/plan.h"

/* Adds the project to the plan's options if the server needs it, and --git if it commits. */
int project_use_add(struct adopt_plan *plan, const struct layer *users_options, struct error *err);
