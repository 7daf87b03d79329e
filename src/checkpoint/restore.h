/* Carries out a reversal in the workspace, in an order that frees room before it takes any. */
#pragma once

#include "checkpoint/reversal.h"

/* `aside` is as in swap_perform. A full disk holds up only the paths that do not fit; any other
 * failure stops the work. */
int restore_all(struct history *history, const struct reversal *reversal, const char *aside,
                struct error *err);
