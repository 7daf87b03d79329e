#pragma once

#include "run/prepare.h"

/* As run_server, for a remote server; as run_server_once if `reader` is NULL. */
int run_remote(const struct spec *spec, const struct spec_reader *reader, struct error *err);
