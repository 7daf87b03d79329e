/* A profile, a policy, a spec file's entry and the command line's flags are each a layer: a list
 * of settings, not yet interpreted. A spec is what applying several in order leaves. */
#pragma once

#include "spec/setting.h"

struct layer {
    struct setting *items;
    size_t len;
};

/* Copies the three strings. */
int layer_add(struct layer *layer, const struct option *option, const char *text,
              const char *origin, const char *base, struct error *err);
/* The last setting of the option with this key, or NULL. */
const struct setting *layer_find(const struct layer *layer, const char *key);
void layer_free(struct layer *layer);

/* The one way in which a setting changes a spec. An error begins with the setting's origin. */
int setting_apply(const struct setting *setting, struct spec *spec, struct error *err);
