/* The one table of what can be set on a server. It drives the spec file's keys, the command line's
 * flags, help, the arguments that `config` prints, and the list of grants. */
#pragma once

#include "spec/option.h"

extern const struct option options[];
extern const size_t option_count;

/* The row with this key, or NULL. */
const struct option *option_find(const char *key);
/* The first row that declares this kind of grant. Every kind has one. */
const struct option *option_that_grants(enum grant_kind kind);
