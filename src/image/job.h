/* One acquisition of a source, in the worker. Each kind leaves an image under the name `draft`,
 * and fills in the facts about it. */
#pragma once

#include "image/resolver.h"
#include "image/tarball.h"
#include "spec/source.h"

struct job {
    const struct engine *engine;
    const struct source *source;
    const cJSON *wanted; /* the lock's pin, or NULL */
    const char *draft;
    enum refresh refresh;
    cJSON *metadata;
    cJSON *pin;          /* inside `metadata` */
    bool needs_no_label; /* it has the label already, or is somebody else's and stays as it is */
};

/* The labels for the finished image; the caller deletes them. */
cJSON *job_labels(const struct job *job);

/* A project's files, to be added under a prefix that is "" or ends in a slash. */
struct tree {
    int (*add)(struct tarball *tarball, const void *context, const char *prefix, struct error *err);
    const void *context;
};

/* Installs the source's package, or else `project`, with the recipe "npm" or "pypi".
 * The installer reads /build/request.json: {package (null for a project, which is in
 * /build/source), version, install_scripts, pin, nonce}. It writes MANIFEST_PATH: {version,
 * programs, main, skipped (the packages whose scripts were not run), packages}. */
int installer_make(struct job *job, const char *recipe, const struct tree *project,
                   struct error *err);
int pulled_source_make(struct job *job, struct error *err);
int repository_make(struct job *job, struct error *err);
int flake_make(struct job *job, struct error *err);
/* Builds an installable, and makes the image of its closure. */
int closure_make(struct job *job, const char *installable, struct error *err);
