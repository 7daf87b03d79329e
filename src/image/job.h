/* The making of one image, in the worker. draft.c chooses by the kind of source. A plain
 * built-in gets its recipe's tag at once. Anything else leaves an image under the name `draft`, and
 * fills in its metadata (see metadata.h). */
#pragma once

#include "image/image.h"
#include "os/tar.h"
#include "spec/source.h"

struct image_job {
    const struct engine *engine;
    const struct source *source;
    const cJSON *wanted; /* the lock's pin, or NULL */
    const char *draft;
    enum refresh refresh;
    const char *origin; /* for a built-in, the only one to try; or "" */
    cJSON *metadata;
    cJSON *pin;          /* inside `metadata` */
    bool needs_no_label; /* it has the label already, or is somebody else's and stays as it is */
};

int builtin_make(struct image_job *job, struct error *err);
int builtin_make_with_additions(struct image_job *job, struct error *err);
int package_source_make(struct image_job *job, struct error *err);
int pulled_source_make(struct image_job *job, struct error *err);
int git_source_make(struct image_job *job, struct error *err);
int nix_source_make(struct image_job *job, struct error *err);
int dir_source_make(struct image_job *job, struct error *err);

/* What git_source_make and dir_source_make borrow from the other kinds. */

/* Installs the source's package with the recipe "npm" or "pypi". If `add_project` is given, it
 * installs instead the files which that adds under "source/".
 * The installer reads /build/request.json: {package (null for a project, which is in
 * /build/source), version, with, python, install_scripts, pin, nonce, own_code (the project is only
 * manifests)}. It writes MANIFEST_PATH: {version, programs, main, skipped (the packages whose
 * scripts were not run), packages}. */
int package_source_install(struct image_job *job, const char *recipe_name, tar_filler add_project,
                           const void *project, struct error *err);
/* Builds an installable, and makes an image of its closure. Returns as nix_build does. */
int nix_source_build(struct image_job *job, const char *installable, struct error *err);
