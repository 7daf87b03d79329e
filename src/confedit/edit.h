/* Reads and splices the files that AI clients keep their settings in. An edit changes the bytes of
 * one member and no others. Values go in and come out as strict JSON, whatever the syntax. */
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

/* Appends the whole text as one strict JSON object. A text with nothing in it gives {}. What JSON
 * has no spelling for (a date, hexadecimal, NaN) becomes null. */
int edit_read(enum syntax syntax, struct span text, struct buf *json, struct error *err);
/* A value as the text spells it. SPAN_NONE if it is absent, or a TOML table with a header. */
int edit_spelling(enum syntax syntax, struct span text, struct keys keys, struct span *spelling,
                  struct error *err);

/* Each reads its result back before accepting it, and leaves `text` alone on failure. */

/* Replaces or adds a member, and any objects above it. `json` holds no null. */
int edit_set(enum syntax syntax, struct buf *text, struct keys keys, struct span json,
             struct error *err);
/* Gives a member that is there a spelling from edit_spelling. */
int edit_respell(enum syntax syntax, struct buf *text, struct keys keys, struct span spelling,
                 struct error *err);
/* A member that is absent is no error. */
int edit_remove(enum syntax syntax, struct buf *text, struct keys keys, struct error *err);

/* Whether two strict JSON values mean the same, whatever their order, spacing and escapes. */
bool edit_same(struct span a, struct span b);
