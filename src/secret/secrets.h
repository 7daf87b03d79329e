/* The values of a spec's secrets, fetched on the host just before the box starts. What we hold is
 * kept apart from what the box is given, so that redacting a value never sends it into a box. */
#pragma once

#include "base/secret_match.h"
#include "spec/mount.h"
#include "spec/secret_ref.h"

#define SECRET_MAX_BYTES (64 * KIB)

/* Both buffers are wiped when they are freed. */
struct secret {
    char *name;
    struct buf value;  /* redacted from all that leaves the box */
    struct buf in_box; /* what the box's variable is set to */
};

struct secrets {
    struct secret *items;
    size_t len;
};

#define AUTO_SECRETS AUTO(secrets_free)

/* Reads variables and files and runs commands, which can take a minute each. No error message holds
 * a value. `mounts` have real sources. The caller frees the secrets, also after a failure. */
int secrets_fetch(const struct secret_refs *refs, const struct mounts *mounts,
                  struct secrets *secrets, struct error *err);
/* Sets up a redactor for each `value`. Fails if one is too short to be told from other text. */
int secrets_redact(const struct secrets *secrets, struct redactor *redactor, struct error *err);
/* Adds a variable for each `in_box` to the init's set-up. It is the only way for a secret into a
 * box. */
void secrets_put_setup(const struct secrets *secrets, struct buf *setup);
void secrets_free(struct secrets *secrets);
