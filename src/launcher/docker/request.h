/* What the engine and the init are told. Pure: each follows from the plan alone. */
#pragma once

#include "box/plan.h"

/* The body of the container's create request, for the caller to delete. NULL on failure. */
cJSON *request_create(const struct plan *plan, struct error *err);

/* The body of a container that is never started, through which the init's volume is filled. */
cJSON *request_create_volume_helper(const struct plan *plan);
cJSON *request_create_volume(const struct plan *plan);

/* Appends the set-up frame's payload. The command and the variables travel here, not in the
 * create request, so that the engine never learns them. */
void request_setup(const struct plan *plan, struct buf *setup);
/* Turns that into the set-up of a box that only probes itself. */
void request_check(const struct plan *plan, struct buf *setup);
