/* Runs one box on this process's stdin, stdout and stderr. A server's box is replaced by a new one,
 * under the same ID, when a protected path needs that. */
#pragma once

#include <sys/types.h>

#include "lazy/cache.h"
#include "lazy/standin.h"

struct session_options {
    const struct spec *spec;
    pid_t parent; /* whose end also ends the box */
    bool awaits_engine;
    /* Both or neither. The stand-in is waking or awake; a box that fails it leaves it asleep. */
    struct standin *standin;
    struct cache *cache;
    bool was_restarted;
    bool was_called_off; /* set by a signal, by `stop`, or by the client's going */
};

/* Returns when the box has ended, with the status to exit with, having said what went wrong. */
int session_run(struct session_options *order);
