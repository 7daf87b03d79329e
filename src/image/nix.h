/* Finds and runs Nix, with flakes enabled for each call. All but nix_find run in the
 * worker, where Nix's messages become progress. Those that return a number give 0,
 * IMAGE_UNAVAILABLE (no Nix, or it failed) or -1 (a hash did not match). */
#pragma once

#include "image/image.h"

/* MCP_BOX_NIX, else the `nix` in PATH or where installers put it. The caller frees it; NULL if
 * there is none. */
char *nix_find(struct error *err);

/* Runs `nix WORDS...`, which prints JSON. The caller deletes the answer; NULL on failure. */
cJSON *nix_ask(const struct strv *words, struct error *err);

/* Appends the store path and all those that it needs, sorted. */
int nix_list_closure(const char *path, struct strv *paths, struct error *err);

/* What was built. Nix's garbage collector leaves it alone until this is freed. Start with {0}. */
struct nix_result {
    char *path;
    char link_folder[32];
};

#define AUTO_NIX_RESULT AUTO(nix_result_free)

/* Builds one installable. If the result is an image or a stream script, load_file takes it from
 * there. */
int nix_build(const char *installable, const struct strv *options, struct nix_result *result,
              struct error *err);
void nix_result_free(struct nix_result *result);

/* The output that we use, in an answer of `nix build --json`: "out", or else the first. Its name is
 * the item's key, and its path is the value. NULL if there is none. */
const cJSON *nix_main_output(const cJSON *answer);

/* The engine's system as Nix names it, such as "x86_64-linux". Borrowed; NULL on failure. */
const char *nix_system(const struct engine *engine, struct error *err);
