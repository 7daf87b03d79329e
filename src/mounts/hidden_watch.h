/* Finds what only a new box can hide: a hidden file that the host has replaced, which takes its
 * cover away, and a matching file that is new. One that the box itself makes is left to it. */
#pragma once

#include "mounts/file_identity.h"
#include "spec/spec.h"

/* Start with {0}. */
struct hidden_watch {
    const struct hide_rules *rules;
    const struct mounts *mounts;
    struct strv covered;              /* host paths */
    struct file_identity *identities; /* one for each of those */
    struct strv left_to_box;
    char *exposed; /* the first path that needs a new box, or NULL */

    int64_t allowance_ms; /* of searching; a search is put off while it is negative */
    int64_t allowance_at;
    bool has_missed_a_search; /* so what the next one finds may be the host's doing */
};

/* Forgets any earlier box. `rules` and `mounts` are borrowed. */
void hidden_watch_begin(struct hidden_watch *watch, const struct hide_rules *rules,
                        const struct mounts *mounts, const struct strv *hidden);
/* Looks only for replaced files, which is quick. */
void hidden_watch_glance(struct hidden_watch *watch);
/* Also searches the mounts, unless searches have lately taken too long. `box_was_working` says that
 * a call has been open since the last look. Fails if some part could not be searched. */
int hidden_watch_look(struct hidden_watch *watch, bool box_was_working, struct error *err);
void hidden_watch_free(struct hidden_watch *watch);
