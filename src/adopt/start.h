/* A planned entry as its client would start it now: filled in, and in the entry's folder. */
#pragma once

#include "adopt/plan.h"

#define STAND_IN_FOLDER "mcp-box-trial-" /* how the name of the empty folder starts */

struct start {
    char *server;
    struct overrides overrides;
    struct strv variables; /* NAME=VALUE, of the entry's own */
    bool has_no_project;   /* it works on one, and an empty folder stands in for that */

    char *empty_folder;
    char *return_to;
};

#define AUTO_START AUTO(start_end)

/* Also makes the entry's folder the current one, and notes what was filled in. Start with {0}. */
int start_begin(struct start *start, struct adopt_plan *plan, struct error *err);
/* Goes back to the folder from before. Call it also after a failure. */
void start_end(struct start *start);
