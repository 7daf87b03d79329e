/* Finds the protected paths: those in a writable mount that the host later executes or trusts.
 * The mounts are hostile ground, as an earlier box may have written anything in them. */
#pragma once

#include "spec/spec.h"

#define SURVEY_DEPTH 2 /* folders below a mount's top; submodules are followed at any depth */

struct survey {
    const struct spec *spec;
    const struct mounts *mounts; /* with real sources */
    struct strv paths;           /* on the host; each may be absent, or a symlink */
    struct strv excused;         /* the `unprotect` entries that matched something */
    size_t work;
    struct error gap; /* why something could not be looked at; empty if all was */
};

#define AUTO_SURVEY AUTO(survey_free)

/* The caller has set `spec` and `mounts`. A gap is a failure, since a box can make one. */
int survey_run(struct survey *survey, struct error *err);
void survey_free(struct survey *survey);

/* For git_paths.c. */

/* Notes a path, and what it leads to if it is a link, where those are in a writable mount.
 * False if the user has unprotected it. */
bool survey_add(struct survey *survey, const char *path);
/* The same, and for a folder also what the links in it lead to. */
bool survey_add_with_links(struct survey *survey, const char *path);
/* Counts work. False once too much has been done. */
bool survey_spend(struct survey *survey, size_t cost);
/* Notes what git would run or obey for the repository, if any, whose top is `folder`. */
void survey_repository(struct survey *survey, const char *folder, int depth);
