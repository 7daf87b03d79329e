/* A build in the engine, with the user's proxy, bases, package indexes and build network. */
#pragma once

#include "image/build_settings.h"
#include "image/recipe.h"
#include "os/tar.h"

struct dockerfile_options {
    /* One of ours: its files and the user's extra certificates go into the build's context.
     * If it is NULL, `add_files` has to add a Dockerfile. */
    const struct recipe *recipe;
    const char *base;     /* for the recipe; if NULL, the one that base_get chooses */
    const char *folder;   /* the recipe's argument FOLDER; may be NULL */
    tar_filler add_files; /* may be NULL */
    const void *files;    /* the context of `add_files` */

    const char *tag;
    const cJSON *labels; /* may be NULL */
    enum build_kind kind;
    bool ignores_cache;
    bool drops_stages; /* removes the images of the stages before the last */
    bool is_quiet;
};

/* Runs in the worker. The error is ERROR_UNSUPPORTED if the Dockerfile needs BuildKit. */
int dockerfile_build(const struct engine *engine, const struct dockerfile_options *options,
                     struct error *err);
