/* `run`: a session, and for a lazy server the time before it. */
#pragma once

#include "spec/spec.h"

/* Returns the status to exit with, having said what went wrong. */
int run_server(const struct spec *spec);
