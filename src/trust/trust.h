/* The user's approvals of projects' specs. One covers a path, the bytes that were there, and the
 * grants that they came to at the time: a link or a policy can change those while the file stays
 * the same. */
#pragma once

#include "trust/project_grants.h"

enum trust {
    TRUST_NOT_NEEDED,
    TRUST_GIVEN,
    TRUST_MISSING,
    TRUST_FILE_CHANGED,
    TRUST_GRANTS_CHANGED,
};

/* specset_load_unchecked, then fails if the file needs an approval that it lacks. The file is read
 * once, so what is judged is what is used. The specset also learns the secrets' sources of
 * every other approved spec. */
int trust_load_specset(struct specset *specset, const char *file, struct error *err);
/* The same, and hands over what was approved. */
int trust_load_grants(struct specset *specset, const char *file, struct project_grants *grants,
                      struct error *err);

/* Holds back the profiles that are newer than the spec's lock or approval. The two functions above
 * do this themselves; after specset_load_unchecked, call it before judging the spec. */
int trust_hold_profiles(struct specset *specset, struct error *err);

/* *unapproved is the first grant that is not covered, or NULL. */
int trust_look_up(const struct specset *specset, const struct project_grants *grants,
                  enum trust *trust, const struct project_grant **unapproved, struct error *err);
int trust_approve(const struct specset *specset, const struct project_grants *grants,
                  struct error *err);
/* The file need not exist. Returns 1 if there was an approval, else 0 or -1. */
int trust_revoke(const char *file, struct error *err);
