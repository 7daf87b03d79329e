/* Has Nix build somebody else's package for the engine's system, without accepting the settings of
 * its flake. A package's closure is its store path and all those that it needs. Runs in the worker.
 */
#pragma once

#include "image/nix.h"

/* Start with {0}. */
struct nix_closure {
    const char *system;  /* the engine's */
    bool is_foreign;     /* that is not Nix's own system */
    struct strv options; /* for every call of Nix */
    struct nix_result result;
    struct strv paths; /* for nix_list_closure to fill */
};

#define AUTO_NIX_CLOSURE AUTO(nix_closure_free)

/* Call it before the others. */
int nix_closure_begin(struct nix_closure *closure, const struct engine *engine, struct error *err);
/* Runs `nix COMMAND... SUBJECT`, where `command` ends in NULL. The caller deletes the answer; NULL
 * on failure. */
cJSON *nix_closure_ask(const struct nix_closure *closure, const char *const *command,
                       const char *subject, struct error *err);
/* Fills in `result`. Returns as nix_build does. */
int nix_closure_build(struct nix_closure *closure, const char *installable, struct error *err);
void nix_closure_free(struct nix_closure *closure);

bool nix_is_store_path(const char *installable);

/* What a source's nix: packages are built to. Start with {0}. */
struct nix_packages {
    struct nix_result *results;
    size_t len;
    struct strv closure; /* of them all, each path once */
};

int nix_packages_build(const struct engine *engine, const struct strv *installables,
                       struct nix_packages *packages, struct error *err);
void nix_packages_free(struct nix_packages *packages);
