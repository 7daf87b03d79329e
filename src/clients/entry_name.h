/* Chooses the name of a source's entry in a client's settings. */
#pragma once

#include "clients/entry.h"

/* `label` if that is free, or holds this source already. Otherwise, and where an entry has it from
 * an earlier release, `name`, which no other package has. */
const char *entry_name_choose(const struct target *target, const struct source *source,
                              const char *name, const char *label);
