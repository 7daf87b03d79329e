/* Makes a box's git folder and the person's repository agree: first the box's work crosses, and
 * then the box is given the result. */
#pragma once

#include "git/private_folder.h"

struct sync {
    const struct repository *repository;
    struct private_folder *folder;
    const struct strv *folded_protected_paths; /* these three are as in struct crossing */
    const struct strv *folded_hidden_paths;
    struct strv *news;
    const struct strv *hidden_paths; /* as in hidden.h */
    int wait_ms;                     /* for a lock that the person's git holds */
    bool is_box_working; /* so only its commits cross, and not what it has merely staged */
    bool is_last;        /* the box has gone, so it is given nothing */
};

/* If nothing has changed this costs a few stats. */
int sync_run(const struct sync *sync, struct error *err);
/* Removes a lock that the folder's killed run has left in the repository. */
void sync_break_lock(const struct sync *sync);
/* Whether the box has no commit or staged change that has yet to cross. False in doubt. */
bool sync_has_all_crossed(struct private_folder *folder);
