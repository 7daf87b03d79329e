/* The time before a lazy server's box: the stand-in answers on this process's stdin and stdout. */
#pragma once

#include <sys/types.h>

#include "lazy/standin.h"

/* Returns 1 when a request needs the box, 0 when there is nothing more to do, or -1. Sets *status
 * only if a signal ends it. `parent` is the process whose end also ends us. */
int doze(struct standin *standin, pid_t parent, int *status, struct error *err);
