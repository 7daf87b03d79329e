/* The paths in a client's entry that need more than a mount of what they name today. */
#pragma once

#include "convert/reading.h"

/* Gives the box a path that the client decides on at each start: the project, or a value that it
 * fills in. Returns 1 if the value can then stay as it is spelled, 0 if it is no such path, or -1.
 */
int entry_paths_keep_spelling(struct reading *reading, const char *value, bool is_writable,
                              struct error *err);

/* What a server needs in order to write a path. */
enum written_path {
    WRITTEN_ALONE,     /* a mount of just that path, as far as any will do */
    WRITTEN_IN_FOLDER, /* a mount of a folder, which may not exist yet */
    WRITTEN_IN_DATA,   /* a place in its data folder, as it is a new file in no safe folder */
};

/* The entry spells `path` as `value`. *folder may be set, for the caller to free. */
enum written_path entry_paths_judge(const struct command_line *line, const char *value,
                                    const char *path, char **folder);

/* Whether a reference such as ${input:notes_dir} is named for a path. */
bool entry_paths_asks_for_one(const char *value);
