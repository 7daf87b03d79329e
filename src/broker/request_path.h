/* Judges a request's path. Origins differ in how they decode one, so it has to match a pattern
 * under both the strictest and the loosest reading. Pure. */
#pragma once

#include "base/buf.h"

#define JUDGED_PATH_MAX_BYTES (8 * KIB)

/* Appends a path that begins with '/', with its "." and ".." resolved, which is the form to judge
 * and to send. False if some origins would still find a ".." in it, or if it is malformed. */
bool request_path_normalize(struct span path, struct buf *out);

/* `path` is from request_path_normalize. In the pattern, "*" stays within a segment unless it comes
 * last, and "**" matches anything. */
bool request_path_matches(const char *pattern, struct span path);

/* Appends the text with each %XX decoded. False if a '%' began none, and was left as it is. */
bool request_path_decode(struct span text, struct buf *out);
