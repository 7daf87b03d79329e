/* Writes JSON values as YAML. */
#pragma once

#include "base/json.h"

/* How a mapping or a list is laid out in lines. */
struct yaml_lines {
    const char *newline;
    size_t column; /* of its keys or dashes */
    size_t step;   /* how much further in the next level is */
};

/* Whether YAML refuses or changes a character that a JSON string may hold as it is. */
bool yaml_needs_escape(uint32_t code);

/* On one line, with brackets. */
void yaml_put_flow(struct buf *out, struct span json);
/* Each member or item behind a line end of its own. A list of plain values in it gets one line. */
void yaml_put_lines(struct buf *out, struct span json, struct yaml_lines lines);
/* What follows the colon of a key that stands at `lines.column`. */
void yaml_put_after_key(struct buf *out, struct span json, struct yaml_lines lines);
