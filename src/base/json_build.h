/* Builds a JSON object out of the members of others, whose bytes are kept. Each member is written
 * with a comma after it, and json_build_close takes back the last. */
#pragma once

#include "base/json.h"

/* A list of names for the functions below. */
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

bool json_build_key_is_among(struct span key, const char *const *names);
/* Appends the members of `object`, if it is one, that have none of these names. */
void json_build_copy_except(struct buf *out, struct span object, const char *const *names);
/* Appends a member whose value is JSON text, unless that is absent. */
void json_build_put(struct buf *out, const char *name, struct span value);
void json_build_put_string(struct buf *out, const char *name, struct span text);
/* Ends an object with '}' or an array with ']', and leaves a comma as any member does. */
void json_build_close(struct buf *out, char bracket);
/* Ends the outermost object. */
void json_build_finish(struct buf *out);
