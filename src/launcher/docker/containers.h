/* Our containers, as the engine lists them. */
#pragma once

#include "engine/engine.h"

/* All that carry our label, in any state: an array for the caller to delete. */
int containers_list(const struct engine *engine, cJSON **list, struct error *err);

/* Of a listed container. */
const char *containers_label(const cJSON *container, const char *label);
bool containers_is_running(const cJSON *container);
/* The listed container of the box with this ID, or NULL. */
const cJSON *containers_find(const cJSON *list, const char *id);
/* Appends the listed boxes' IDs that `ids` lacks. */
void containers_add_ids(const cJSON *list, struct strv *ids);

/* Removes a container, killing it first if `force`. One that is already going counts as removed. */
int containers_remove(const struct engine *engine, const char *container, bool force,
                      struct error *err);

/* Tells the container's init to end the server, as it would on losing the channel. */
int containers_terminate(const struct engine *engine, const char *container, struct error *err);

/* Whether the process that launched a listed container is known to have ended, or has had far
 * too long to start it. */
bool containers_is_orphan(const cJSON *container);

/* Ends every orphan. Best effort: the next run tries again. */
void containers_sweep(const struct engine *engine);
