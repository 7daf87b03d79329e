/* A spec, made concrete for one box on one engine. */
#pragma once

#include "engine/info.h"
#include "engine/labels.h"
#include "image/image.h"
#include "mounts/protect.h"
#include "os/assets.h"
#include "os/caller.h"
#include "os/timestamp.h"
#include "spec/spec.h"

#define ID_BYTES (NAME_MAX_BYTES + sizeof "-3f9a1c")
#define CONTAINER_PREFIX "mcp-box-"

#define LABEL_STARTED "mcp-box.started" /* a timestamp */
#define LABEL_INIT "mcp-box.init"       /* on the init's volume */

struct plan {
    const struct spec *spec; /* borrowed */
    char id[ID_BYTES];
    char owner[320];
    struct timestamp started;
    struct caller caller;
    struct engine engine;
    struct engine_info engine_info;
    struct image image;
    struct strv command;  /* with its arguments */
    const char *folder;   /* where the image wants it started; NULL to leave that to us */
    struct mounts mounts; /* with real sources, which exist */
    struct protection protection;
    struct buf certificates; /* extra ones for the box to trust */
    struct limits limits;    /* those that the engine can enforce */
    const struct asset *init;
    char init_volume[64];
};

#define AUTO_PLAN AUTO(plan_free)

/* Checks the mounts, finds the engine, gets the image and creates missing folders. Says which
 * limits will not hold. The caller frees the plan, also after a failure. */
int plan_make(struct plan *plan, const struct spec *spec, struct error *err);
/* Gives the box a new random ID. */
int plan_name_box(struct plan *plan, struct error *err);
/* The spec, with the mounts and limits that are really used, and the image. The caller deletes it.
 */
cJSON *plan_describe(const struct plan *plan);
void plan_free(struct plan *plan);
