/* robots.txt as RFC 9309 has it. */
#pragma once

#include "base/buf.h"

#define FETCH_ROBOTS_MAX_BYTES (512 * KIB) /* the RFC asks for 500 KiB at least */

/* 0 if the file lets `user_agent` have `target`, a path and query; else -1, with the rule. */
int fetch_robots_check(struct span robots, const char *user_agent, const char *target,
                       struct error *err);
