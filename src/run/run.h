/* The pipes that run one box on this process's stdin, stdout and stderr. Each returns the status to
 * exit with, having said what went wrong, or -1 if it could not begin. */
#pragma once

#include "run/prepare.h"

/* For an AI client: front -> lazy -> relay -> box. A lazy server's spec is read again, through
 * `reader`, when its box is needed. */
int run_server(const struct spec *spec, const struct spec_reader *reader, struct error *err);
/* The same for one of our own verbs, which asks a little and goes. The box starts at once, and only
 * once; the cache is not used, and the engine is not waited for. */
int run_server_once(const struct spec *spec, struct error *err);

/* For a spec that `is_command`: front -> box. */
int run_command(const struct spec *spec, struct error *err);
