/* A lock as text for people. Each function takes the lock's object of servers in canonical form. */
#pragma once

#include "base/json.h"

/* Appends the whole file, laid out so that one change makes one changed line. */
void lock_text_file(struct buf *out, struct span servers);

/* Appends what differs, a line for each change; nothing if they are equal. `before` may be absent.
 */
void lock_text_diff(struct buf *out, struct span before, struct span after);
