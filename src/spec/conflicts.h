/* What depends on several layers at once: the network mode, and the ceilings `read_only` and
 * `offline`. A ceiling lowers a profile's defaults, and refuses anything else that asks for more.
 */
#pragma once

#include "spec/layer.h"

#define POLICIES_MAX 32

enum rank {
    RANK_PROFILE,
    RANK_POLICY,
    RANK_EXPLICIT, /* the user's entry, and flags */
};

struct ranked_layer {
    const struct layer *layer;
    enum rank rank;
    const char *policy; /* its name, for RANK_POLICY */
};

/* The layers that make up one spec, in the order in which they apply. */
struct layer_stack {
    struct ranked_layer items[POLICIES_MAX + 3]; /* and the profile, the entry and the flags */
    size_t len;
};

/* `spec` is what applying the stack has made. An error names the choices on both sides. */
int resolve_conflicts(const struct layer_stack *stack, struct spec *spec, struct error *err);
