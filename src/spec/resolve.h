/* Profile, then policies, then the user's entry, then flags: one checked spec. */
#pragma once

#include "spec/server_origin.h"

/* What the command line asks of a server. */
struct overrides {
    struct layer flags;
    struct strv words;      /* after "--" */
    bool exec;              /* the words are a command, whatever they look like */
    bool is_preview;        /* only to be looked at: the host's variables are not read */
    bool starts_no_server;  /* so one that serves its mounts needs no folder */
    bool is_behind_gateway; /* its client is `serve`, which makes it lazy by default */
    const char *pin;        /* what `mcp-box lock` has chosen to install, as JSON; or NULL */
};

/* Reads the environment and looks at paths, but changes nothing. The caller frees the spec, also
 * after a failure. To run a server, call lock_resolve, which also holds it to its lock. */
int resolve_without_lock(const struct specset *specset, const char *server,
                         const struct overrides *overrides, struct spec *spec, struct error *err);

/* Only as much as says which image the server has. `flags` may be NULL. The caller frees the
 * source. */
int resolve_source(const struct specset *specset, const char *server, const struct layer *flags,
                   struct server_origin *origin, struct source *source, struct error *err);

/* A preview of what a policy grants by itself. The caller frees the spec, also after a failure. */
int resolve_policy(const struct entry *policy, struct spec *spec, struct error *err);
