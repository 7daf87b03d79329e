/* Looks at the sandbox from inside. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Fails, naming the control, unless all those hold without which nothing may run. */
int probe_confirm(struct span setup, struct error *err);

/* Whether the kernel has killed anything in this box for want of memory. */
bool probe_ran_out_of_memory(void);
