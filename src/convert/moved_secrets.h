/* Takes credentials out of a line's words. Each becomes a variable in the conversion's `moved`, and
 * leaves [secret:NAME] in its place. */
#pragma once

#include "convert/reading.h"

/* Moves one value, and appends its mark. The variable is named PREFIX_LABEL. */
int moved_secrets_add(struct reading *reading, const char *prefix, struct span label,
                      struct span value, struct buf *out, struct error *err);
/* Moves those in the server's arguments, once their paths have been translated. */
int moved_secrets_from_arguments(struct reading *reading, struct error *err);
/* Appends a remote server's URL without those in its query. */
int moved_secrets_from_url(struct reading *reading, const char *url, struct buf *out,
                           struct error *err);
