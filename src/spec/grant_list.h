/* All that a server may do, as one list. `trust`, `lock`, `inspect` and the ceilings read it. Each
 * kind of grant is listed through the row of the options table that declares it. */
#pragma once

#include "spec/grant.h"

/* Appends all that the spec grants. */
void grants_list(const struct spec *spec, struct grants *grants);
/* Appends the grants of one kind. */
void grants_list_kind(const struct spec *spec, enum grant_kind kind, struct grants *grants);

bool ceiling_allows(enum ceiling ceiling, const struct grant *grant);
