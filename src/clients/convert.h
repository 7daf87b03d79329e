/* From a client's entry to the same server in a box. convert/convert.h does the work. */
#pragma once

#include "clients/entry_parts.h"

/* All is borrowed. */
struct entry_request {
    const struct target *target;
    struct span key; /* strict JSON, as is the entry */
    struct span json;
    const struct layer *options; /* these two are as in struct command_line */
    bool is_read_only;
};

/* On failure `err` says why the entry has to stay as it is. Start with {0}, and free it also after
 * a failure. */
int convert_entry(struct conversion *conversion, const struct entry_request *request,
                  struct error *err);

/* Sets `conversion->folder` if the entry says where it starts. */
void convert_entry_folder(struct conversion *conversion, const struct target *target,
                          const struct client_entry *entry);

/* Whether the client starts the target's entries in whichever project is open. */
bool target_follows_projects(const struct target *target);
