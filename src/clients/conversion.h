/* A client's entry on its way to becoming a server in a box; see convert.h. */
#pragma once

#include "clients/entry.h"

struct conversion {
    struct client_entry old;
    struct source source;
    struct overrides overrides;
    struct strv variables; /* NAME=VALUE, or NAME if the client's own environment has the value */
    struct strv moved;     /* NAME=VALUE of secrets that go from the arguments to the entry's env */
    struct strv notes;     /* what the user should know */
};

#define AUTO_CONVERSION AUTO(conversion_free)

void conversion_free(struct conversion *conversion);

/* Adds an option by its key in a spec file. */
int conversion_set(struct conversion *conversion, const char *key, const char *text,
                   struct error *err);
