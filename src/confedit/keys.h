/* What the editors are told: the syntax of a file, and which member of it is meant. */
#pragma once

#include "base/json.h"

#define KEYS_MAX 8

enum syntax {
    SYNTAX_JSON,
    SYNTAX_JSONC, /* with comments and trailing commas */
    SYNTAX_JSON5,
    SYNTAX_TOML,
};

/* The way to a member from the top of a file. The names are borrowed. */
struct keys {
    const char *names[KEYS_MAX];
    size_t len;
};

/* One step further. The ways that we take are fixed, and shorter than KEYS_MAX. */
struct keys keys_with(struct keys keys, const char *name);
/* The member of a strict JSON value, or SPAN_NONE. */
struct span keys_follow(struct span json, struct keys keys);
