/* Finds the credentials that people write into a command line, by their shape, so that it can be
 * shown or stored without them. docs/audit.md lists the shapes. This is a guess: never use the
 * result to run, compare or approve a command. */
#pragma once

#include "base/strv.h"

#define REDACTED "[masked]"

/* Whether a word of this variable's, flag's or header's name is one such as "token". */
bool redact_name_is_secret(struct span name);

/* Appends one argument, or a script, with REDACTED in place of each credential. `name` is the
 * variable or flag that it is the value of, or absent. Unless NULL, `found` gets the credentials.
 */
void redact_value(struct span name, struct span value, struct buf *out, struct strv *found);
/* The same for an argument; `previous` is the one before it, or NULL. */
void redact_argument(const char *previous, const char *argument, struct buf *out,
                     struct strv *found);

/* Appends free text with REDACTED in place of each of `found` that is long enough to recognise. */
void redact_known(const struct strv *found, struct span text, struct buf *out);
