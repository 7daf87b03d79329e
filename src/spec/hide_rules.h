/* The patterns of `hide`. One with no slash matches a name at any depth. Any other is a path: from
 * a mount's top, from the folder that it was typed in, or in full, on the host or in the box. "**"
 * stands for any folders, and a slash at the end keeps a pattern to folders. A pattern after "!" is
 * an exception, and only to its own list, so that no layer uncovers what another hides. */
#pragma once

#include "base/strv.h"

#define HIDE_LISTS_MAX 64

struct hide_rule {
    char *text;           /* as it was typed */
    char *name;           /* the glob for a path's last part */
    char *from_top;       /* the glob for the path in a mount; NULL if the name decides */
    struct strv absolute; /* globs for whole paths */
    bool wants_folder;
    bool is_exception;
    unsigned list; /* the number of its list, from 0 */
};

struct hide_rules {
    struct hide_rule *items;
    size_t len;
};

/* A file in a mount. The two tops are tidy and absolute. */
struct hide_candidate {
    const char *source; /* the mount's top on the host */
    const char *target; /* and in the box */
    const char *rest;   /* "/..." */
    bool is_folder;
};

/* `base` is where the pattern was typed; NULL for the current folder. */
int hide_rules_add(struct hide_rules *rules, const char *text, const char *base, bool starts_a_list,
                   struct error *err);

/* The rule that hides the file, or NULL. `exempt_lists` has a bit for each list that makes an
 * exception of a folder above it, and gets those that make one of the file. */
const struct hide_rule *hide_rules_match(const struct hide_rules *rules,
                                         const struct hide_candidate *file, uint64_t *exempt_lists);
/* Whether every list has its bit. */
bool hide_rules_all_exempt(const struct hide_rules *rules, uint64_t exempt_lists);

void hide_rules_free(struct hide_rules *rules);
