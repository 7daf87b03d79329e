/* Writes the person's refs. Names and values are as in refs.h. */
#pragma once

#include "git/crossing.h"

#define REF_DELETED REF_KEPT "deleted" /* its reflog has what the refs that a box deleted named */

/* Changes a ref if it still has the value `from`. NULL stands for no such ref. Fails with
 * ERROR_TRY_AGAIN if it has another, or is locked. */
int ref_update(const struct crossing *crossing, const char *name, const char *from, const char *to,
               struct error *err);
/* Sets a ref whatever it holds, with `note` in its reflog. */
int ref_keep(const struct crossing *crossing, const char *name, const git_oid *id, const char *note,
             struct error *err);
