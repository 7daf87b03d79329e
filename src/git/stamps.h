/* Tells by a few stats whether git may have changed a git folder. git replaces a ref or the index
 * by renaming a new file, so the folders' times show it. */
#pragma once

#include "base/common.h"

/* Start with {0}, which counts as changed. */
struct stamps {
    struct stamp *items;
    size_t len;
    bool is_too_recent; /* a change in the same tick of the file system's clock would not show */
};

/* Notes the state of a path below the open folder `top`. Call it before reading the path. */
void stamps_add(struct stamps *stamps, int top, const char *path);
bool stamps_have_changed(const struct stamps *stamps);
/* Whether a name in the open folder has been added, replaced or removed that lately. */
bool stamps_changed_within(int folder, int ms);
void stamps_free(struct stamps *stamps);
