/* Where a secret comes from: NAME=env:VAR, NAME=file:PATH or NAME=cmd:COMMAND. A reference never
 * holds the secret's value; secret/secrets.h fetches that. */
#pragma once

#include "base/buf.h"

enum secret_from {
    SECRET_FROM_ENV,
    SECRET_FROM_FILE,
    SECRET_FROM_COMMAND,
};

struct secret_ref {
    char *name; /* of the variable in the box */
    enum secret_from from;
    char *where; /* a variable's name, an absolute path, or a line for sh */
};

struct secret_refs {
    struct secret_ref *items;
    size_t len;
};

/* Reads NAME[=SOURCE], where a relative path starts from `base` (NULL: the current folder). No
 * error quotes the text, in case it is the secret itself. The caller frees the reference. */
int secret_ref_parse(const char *text, const char *base, struct secret_ref *ref, struct error *err);
void secret_ref_free(struct secret_ref *ref);
/* Where PATH starts in NAME=file:PATH, as it was typed. NULL for any other text. */
const char *secret_ref_typed_path(const char *text);

/* Reads SOURCE alone, and returns what follows its colon. NULL if it is no source. */
const char *secret_source_read(const char *source, enum secret_from *from);
/* Appends SOURCE. */
void secret_source_put(struct buf *out, enum secret_from from, const char *where);

/* Adds a copy, in place of any reference with the same name. */
void secret_refs_put(struct secret_refs *refs, const struct secret_ref *ref);
/* Adds a copy, unless the list has a reference with the same source. */
void secret_refs_add_source(struct secret_refs *refs, const struct secret_ref *ref);
bool secret_refs_have_name(const struct secret_refs *refs, struct span name);
bool secret_refs_have_source(const struct secret_refs *refs, const struct secret_ref *ref);
void secret_refs_free(struct secret_refs *refs);
