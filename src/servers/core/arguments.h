/* A tool's params, as a schema going out and as a check coming in. */
#pragma once

#include "servers/core/builtin.h"

void arguments_put_schema(struct buf *out, const struct builtin_tool *tool);

/* Fills zeroed `values` from a JSON object, or SPAN_NONE. Free them whatever the outcome. */
int arguments_read(const struct builtin_tool *tool, struct span object,
                   struct builtin_value values[PARAMS_MAX], struct error *err);
void arguments_free(struct builtin_value values[PARAMS_MAX]);
