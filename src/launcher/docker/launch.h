/* The engine calls that bring a container up and account for its end. They block, so box.c makes
 * them off the event loop. */
#pragma once

#include "box/plan.h"

#define CONTAINER_ID_BYTES 65

struct launch {
    const struct plan *plan;
    struct engine engine;
    char container[CONTAINER_ID_BYTES];
    int attachment;
    int attempts;
    bool init_is_missing; /* launch_start failed for that reason; creating again mends it */
};

/* Creates the container and attaches to it. After a failure nothing is left. */
int launch_create(struct launch *launch, struct error *err);
/* After a failure the container is removed. */
int launch_start(struct launch *launch, struct error *err);

/* What the engine knows of a container whose init did not say goodbye. */
struct exit_info {
    bool engine_is_gone;
    bool ran_out_of_memory;
    int status; /* -1 if unknown */
};

/* Also makes sure that the container is gone. */
struct exit_info launch_exit_info(const struct launch *launch);
