/* [secret:NAME] in an argument or a header stands for that secret's value. */
#pragma once

#include "base/buf.h"

/* Finds the next mark in `rest`, and takes all up to its end off `rest`. `name` lies in the text,
 * and is a variable's name. False when there is no more. */
bool secret_mark_next(struct span *rest, struct span *name);

/* The value of the secret with this name, or an absent span if there is none. */
typedef struct span secret_lookup(const void *context, struct span name);

/* Appends `text` with each mark replaced by its value. A value is never searched for marks. Fails,
 * naming the secret, if `lookup` has no value for one. Give `out` its `secret` flag. */
int secret_marks_fill(struct span text, secret_lookup *lookup, const void *context, struct buf *out,
                      struct error *err);
