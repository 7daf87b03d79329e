/* The YAML side of edit.h. An edit may change more than it is asked to where anchors are involved,
 * which edit.c finds when it reads the result back. */
#pragma once

#include "confedit/keys.h"

int yaml_edit_read(struct span text, struct buf *json, struct error *err);
/* All that follows the key's colon, up to the value's end. */
int yaml_edit_spelling(struct span text, struct keys keys, struct span *spelling,
                       struct error *err);
int yaml_edit_set(struct span text, struct keys keys, struct span json, struct buf *out,
                  struct error *err);
int yaml_edit_remove(struct span text, struct keys keys, struct buf *out, struct error *err);
