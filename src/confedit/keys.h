/* What the editors are told: the syntax of a file, and which member of it is meant. */
#pragma once

#include "base/json.h"

#define KEYS_MAX 8

enum syntax {
    SYNTAX_JSON,
    SYNTAX_JSONC, /* with comments and trailing commas */
    SYNTAX_JSON5,
    SYNTAX_TOML,
    SYNTAX_YAML,
};

/* The way to a member from the top of a file. The names are borrowed. */
struct keys {
    const char *names[KEYS_MAX];
    size_t len;
    /* The first name leads to a list of objects, and the second picks the one whose "name" it is.
     * For TOML and YAML. */
    bool starts_with_list;
};

/* One step further. The ways that we take are fixed, and shorter than KEYS_MAX. */
struct keys keys_with(struct keys keys, const char *name);
/* The member of a strict JSON value, or SPAN_NONE. */
struct span keys_follow(struct span json, struct keys keys);

/* Whether keys.names[depth] picks an item of a list, not a member. */
bool keys_picks_item(struct keys keys, size_t depth);
/* Whether that name picks this item. */
bool keys_item_is(struct span item_json, const char *name);
/* Says that an editor knows no safe way to this member, with the kind ERROR_UNSUPPORTED. */
int keys_refuse(struct keys keys, struct error *err);
