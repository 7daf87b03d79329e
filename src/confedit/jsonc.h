/* The JSON, JSONC and JSON5 side of edit.h. */
#pragma once

#include "confedit/keys.h"
#include "confedit/layout.h"

int jsonc_read(enum syntax syntax, struct span text, struct buf *json, struct error *err);
int jsonc_spelling(enum syntax syntax, struct span text, struct keys keys, struct span *spelling,
                   struct error *err);
int jsonc_set(enum syntax syntax, struct span text, struct keys keys, struct span json,
              struct buf *out, struct error *err);
int jsonc_remove(enum syntax syntax, struct span text, struct keys keys, struct buf *out,
                 struct error *err);

/* From the parser, for the editor. Spec files' comments are read with jsonc_skip_blank too. */

struct jsonc_member {
    const char *start; /* of its key; NULL if there is no such member */
    struct span value;
    const char *comma; /* the one that follows, or NULL */
};

/* How far a way of keys leads. */
struct jsonc_place {
    struct span object; /* the last one reached; SPAN_NONE if the text has no value at all */
    size_t depth;       /* keys.names[depth] was looked for in it */
    struct jsonc_member found;
    struct jsonc_member before; /* the one before `found`; with none found, the last */
};

int jsonc_locate(enum syntax syntax, struct span text, struct keys keys, struct jsonc_place *place,
                 struct error *err);
/* Takes one comment or one blank character. */
bool jsonc_skip_blank(enum syntax syntax, struct scan *scan);
