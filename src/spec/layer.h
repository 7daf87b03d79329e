/* A profile, a policy, a spec file's entry and the command line's flags are each a layer: a list
 * of settings, not yet interpreted. A spec is what applying several in order leaves. */
#pragma once

#include "spec/spec.h"

struct option;

struct setting {
    const struct option *option;
    char *text;    /* NULL for an empty list */
    char *origin;  /* for messages: "--mount", or "FILE:LINE: mounts" */
    char *base;    /* where relative paths start; NULL for the current folder */
    bool is_first; /* of its list, in this layer */
};

struct layer {
    struct setting *items;
    size_t len;
};

/* Copies the three strings. */
int layer_add(struct layer *layer, const struct option *option, const char *text,
              const char *origin, const char *base, struct error *err);
/* The last setting of the option with this key, or NULL. */
const struct setting *layer_find(const struct layer *layer, const char *key);
int layer_apply(const struct layer *layer, struct spec *spec, struct error *err);
void layer_free(struct layer *layer);
