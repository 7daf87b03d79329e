#pragma once

#include "spec/spec.h"

/* The spec for `mcp-box run LINE`, whose words are split at spaces, with an empty home folder. */
int spec_from_line(const char *line, struct spec *spec, struct error *err);
/* The same, where it has to succeed. */
struct spec spec_of(const char *line);
