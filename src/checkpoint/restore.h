/* Carries out a reversal in the workspace. Each path is made under a draft's name and renamed into
 * place, so it is always whole, and nothing is written through a symlink or a hard link. */
#pragma once

#include "checkpoint/reversal.h"

struct restore {
    /* It took the checkpoint that the reversal starts from. A file that has changed since then
     * stops the work. */
    const struct scanner *scanner;
    const char *draft; /* a file name that nothing else uses */
    const char *aside; /* added to the name of what is in the way and not in the store */
    struct strv *notes;
};

int restore_all(const struct restore *restore, const struct reversal *reversal, struct error *err);
