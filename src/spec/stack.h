/* The layers that make up one spec, in the order in which they apply. */
#pragma once

#include "spec/layer.h"

#define POLICIES_MAX 32

enum rank {
    RANK_PROFILE,
    RANK_POLICY,
    RANK_EXPLICIT, /* the user's entry, and flags */
};

struct level {
    const struct layer *layer;
    enum rank rank;
    const char *policy; /* its name, for RANK_POLICY */
};

struct stack {
    struct level levels[POLICIES_MAX + 4];
    size_t len;
};

/* Settles what depends on several layers at once: the network mode, and the ceilings `read_only`
 * and `offline`, which lower a profile's defaults and refuse anything else that asks for more. */
int stack_settle(const struct stack *stack, struct spec *spec, struct error *err);
