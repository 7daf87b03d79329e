/* Works out the plan for an entry. It looks at files, but changes and runs nothing. */
#pragma once

#include "adopt/plan.h"

/* What the user has asked for. All is borrowed. */
struct plan_request {
    const struct specset *specset;
    const struct layer *options; /* for each server */
    bool is_read_only;           /* one of those allows no writable mount */
};

/* Plans an entry that is not ours. Start with `config` and `target` alone. */
void planner_adopt(struct adopt_plan *plan, const struct plan_request *request, struct span key,
                   struct span entry_json);
/* Plans to add the options to an entry of ours, whose `conversion` and `server` are filled in. */
void planner_amend(struct adopt_plan *plan, const struct plan_request *request);
/* Plans a server that has failed its trial once more, with the hosts that it was refused. */
void planner_allow_refused(struct adopt_plan *plan, const struct specset *specset);
