/* The real keys of a run, and the placeholders that its box has for them. */
#pragma once

#include "broker/mask.h"
#include "secret/secrets.h"
#include "spec/spec.h"

#define KEY_VALUES_MAX 8

struct key {
    char *name;
    struct buf placeholder;
    /* The newest values that it has had. An earlier one may still be good, so all are masked. */
    struct buf values[KEY_VALUES_MAX];
    size_t renewals;
    int64_t renewal_clock_ms; /* limits how often its command runs */
    bool was_misplaced;       /* and the user has been told */
    bool is_renewing;         /* its command runs, and requests wait for that */
};

struct keys {
    const struct spec *spec;       /* borrowed */
    const struct secrets *secrets; /* borrowed */
    struct key *items;
    size_t len;
    struct masks masks;
};

/* Makes a placeholder the `in_box` of each secret that has a place. The caller frees the keys, also
 * after a failure. */
int keys_take(struct keys *keys, const struct spec *spec, struct secrets *secrets,
              struct error *err);
/* NULL if the secret is not brokered, or is empty. */
struct key *keys_find(const struct keys *keys, const char *name);
struct span key_value(const struct key *key);
/* Gives a key another value behind the same placeholder. */
int keys_renew(struct keys *keys, struct key *key, struct span value, struct error *err);
/* Masks Basic credentials as a whole, so that they come back just as the box wrote them. Past a
 * limit it does nothing, and only the key's own part of them is masked. */
void keys_mask_encoding(struct keys *keys, struct span real, struct span stand_in);
void keys_free(struct keys *keys);
