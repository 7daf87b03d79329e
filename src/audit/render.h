/* A record as one line for a person. Text from a box comes out with its escapes defused. */
#pragma once

#include "base/buf.h"

/* `record` is valid JSON. Appends no newline. */
void render_record(struct span record, bool with_id, struct buf *out);
