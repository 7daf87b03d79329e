/* JSON is nearly YAML. This closes the gap, so that one parser reads both. */
#pragma once

#include "base/buf.h"

/* Appends `text` as libyaml has to see it, with every line where it was. In JSON, and in a .json
 * file that has comments, that means: tabs and comments become spaces, and surrogate pairs and the
 * characters that YAML takes for line breaks or controls become escapes. YAML stays as it is. */
void json_form_to_yaml(const char *path, struct span text, struct buf *out);
