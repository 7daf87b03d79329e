/* The hosts that a server was refused in its trial, going by what mcp-box printed. */
#pragma once

#include "adopt/plan.h"

/* Adds to the plan's needs the flag for each refusal in `said` that a flag can lift, and to its
 * `refused` the hosts for which that flag is --allow-host. */
void refused_hosts_note(struct adopt_plan *plan, const struct strv *said);
