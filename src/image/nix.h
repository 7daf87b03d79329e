/* Finds and runs Nix, with flakes enabled for each call. All but nix_find run in the acquisition's
 * worker, and return 0, IMAGE_UNAVAILABLE (no Nix, or it failed) or -1 (a hash did not match). */
#pragma once

#include "image/image.h"

/* MCP_BOX_NIX, else the `nix` in PATH or where installers put it. The caller frees it; NULL if
 * there is none. */
char *nix_find(struct error *err);

/* Runs `nix WORDS...`, whose messages become progress. `json` gets the last line of its output
 * that is a JSON object or array, as --json prints. */
int nix_run(const struct strv *words, struct buf *json, struct error *err);

/* Builds one installable, and appends its store path to `path`. `options` may be NULL.
 * If the result is an image or a stream script, load_file takes it from there. */
int nix_build(const char *installable, const struct strv *options, struct buf *path,
              struct error *err);

/* The engine's system as Nix names it, such as "x86_64-linux". Borrowed; NULL on failure. */
const char *nix_system(const struct engine *engine, struct error *err);
