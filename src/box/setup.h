/* What the init is told: the payload of the set-up frame (wire/setup.h). The command, the variables
 * and the secrets travel only here, so the launcher never learns them. Pure. */
#pragma once

#include "box/plan.h"
#include "secret/secrets.h"

/* Appends the set-up of a box that runs the plan's command. Of each secret it takes only what the
 * box is to be given. */
void plan_put_setup(const struct plan *plan, const struct secrets *secrets, struct buf *setup);

/* Appends the set-up of a box that starts nothing, and only probes itself. */
void plan_put_check_setup(const struct plan *plan, struct buf *setup);
