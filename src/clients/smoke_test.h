/* Runs a converted server once, before a client comes to depend on it. */
#pragma once

#include "clients/convert.h"
#include "engine/engine.h"

/* Gets the source's image, and narrows the source to the exact version that is in it. */
int smoke_test_pin(const struct engine *engine, struct conversion *conversion, struct error *err);

/* Starts the server in its box, and counts its tools. What it says goes to our stderr. */
int smoke_test_run(const struct conversion *conversion, size_t *tool_count, struct error *err);
