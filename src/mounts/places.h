/* The sensitive places: where the host keeps credentials, and what it runs or obeys. */
#pragma once

#include "base/strv.h"

enum place_kind {
    PLACE_CREDENTIALS,
    PLACE_BROWSER,
    PLACE_RUNTIME,
    PLACE_AUTOSTART,
    PLACE_CLIENT,
    PLACE_OWN_SPECS,
    PLACE_OWN_RECORDS,
    PLACE_KINDS,
};

struct place {
    const char *path; /* tidy, with its links unresolved */
    enum place_kind kind;
    bool is_absent; /* for certain, and no link is on the way to it */
};

typedef int place_visitor(const struct place *place, void *context, struct error *err);

/* Visits them in HOME and in the account's own home folder. Stops at the first failure. */
int places_each(place_visitor *visit, void *context, struct error *err);
/* The same for a home folder on Windows. */
int places_each_on_windows(const char *home, place_visitor *visit, void *context,
                           struct error *err);

/* For messages, such as "where credentials are kept". */
const char *place_purpose(const struct place *place);

/* Appends the symlinks in a place, such as a dotfiles manager makes, and sets *folder_count to how
 * many folders it looked into. False if there were too many to look into them all. */
bool place_links(const struct place *place, struct strv *links, size_t *folder_count);
