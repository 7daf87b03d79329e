/* Carries out an undo plan in the workspace, in an order that frees room before it takes any. */
#pragma once

#include "checkpoint/undo_plan.h"

/* `aside` is as in swap_perform. A full disk holds up only the paths that do not fit; any other
 * failure stops the work. */
int restore_all(struct history *history, const struct undo_plan *undo_plan, const char *aside,
                struct error *err);
