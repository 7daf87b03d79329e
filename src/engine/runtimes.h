/* The engine's OCI runtimes. What a runtime is comes from the engine's settings, never from a box.
 */
#pragma once

#include "engine/engine.h"

#define RUNTIME_NAME_MAX_BYTES 63

enum runtime_kind {
    RUNTIME_ORDINARY, /* runc, crun, and whatever we do not know */
    RUNTIME_GVISOR,   /* a kernel of its own, in a process on the host */
    RUNTIME_SYSBOX,
};

struct runtime {
    char name[RUNTIME_NAME_MAX_BYTES + 1]; /* "" for an ordinary default */
    enum runtime_kind kind;
};

/* Cuts the "Runtimes" of an /info document down to each one's path, as the rest is long. */
void runtimes_trim(cJSON *document);
/* Finds the runtime called `name`, or for NULL the default one, in an /info document. Fails with
 * ERROR_NOT_FOUND. */
int runtimes_find(const cJSON *document, const char *name, struct runtime *runtime,
                  struct error *err);
