/* Reads and splices the files that AI clients keep their settings in. An edit changes the bytes of
 * one member and no others. Values go in and come out as strict JSON, whatever the syntax. */
#pragma once

#include "confedit/keys.h"

/* Appends the whole text as one strict JSON object. A text with nothing in it gives {}. What JSON
 * has no spelling for (a date, hexadecimal, NaN) becomes null, or in YAML a string. */
int edit_read(enum syntax syntax, struct span text, struct buf *json, struct error *err);
/* A value as the text spells it. SPAN_NONE if it is absent, or a TOML table with a header. */
int edit_spelling(enum syntax syntax, struct span text, struct keys keys, struct span *spelling,
                  struct error *err);

/* Each reads its result back before accepting it, and leaves `text` alone on failure. The error's
 * kind is ERROR_UNSUPPORTED if the text is sound but has a layout that we cannot keep. */

/* Replaces or adds a member, and any objects above it. `json` holds no null. */
int edit_set(enum syntax syntax, struct buf *text, struct keys keys, struct span json,
             struct error *err);
/* Gives a member that is there a spelling from edit_spelling. */
int edit_respell(enum syntax syntax, struct buf *text, struct keys keys, struct span spelling,
                 struct error *err);
/* A member that is absent is no error. */
int edit_remove(enum syntax syntax, struct buf *text, struct keys keys, struct error *err);
