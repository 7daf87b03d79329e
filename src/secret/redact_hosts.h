/* Masks text that holds hosts' names. Resolvers and URL parsers put a name in lower case, and a
 * secret that is part of it too. */
#pragma once

#include "secret/redact.h"

/* Appends the text with each secret masked, as it is or in lower case. Nothing if memory is short.
 */
void redact_hosts(const struct redactor *redactor, struct span text, struct buf *out);
