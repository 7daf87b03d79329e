/* Runs one box on this process's stdin, stdout and stderr. */
#pragma once

#include "spec/spec.h"

/* Returns when the box has ended, with the status to exit with, having said what went wrong. */
int session_run(const struct spec *spec);
