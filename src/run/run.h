/* `run`: a session, and for a lazy server the time before it. */
#pragma once

#include "spec/spec.h"

/* Fills a spec that is {0}, which the caller frees, also after a failure. */
struct spec_reader {
    int (*read)(const void *context, struct spec *spec, struct error *err);
    const void *context;
};

/* A lazy server's spec is replaced by what `reader` gives when a box is needed. Returns the status
 * to exit with, having said what went wrong. */
int run_server(struct spec *spec, const struct spec_reader *reader);
