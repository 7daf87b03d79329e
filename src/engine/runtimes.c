#include "engine/runtimes.h"

#include <stdio.h>

#include "base/text.h"

#define SHIM_PREFIX "io.containerd." /* Docker runs such a shim from PATH, and does not list it */

void runtimes_trim(cJSON *document) {
    cJSON *runtime;
    cJSON_ArrayForEach(runtime, cJSON_GetObjectItemCaseSensitive(document, "Runtimes")) {
        cJSON_DeleteItemFromObjectCaseSensitive(runtime, "status");
        cJSON_DeleteItemFromObjectCaseSensitive(runtime, "runtimeArgs");
    }
}

/* The name counts only if there is no path, as with a shim: a runtime can be called anything. */
static enum runtime_kind kind_of(const char *name, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *program = slash != NULL ? slash + 1 : path[0] != '\0' ? path : name;
    if (strstr(program, "runsc") != NULL)
        return RUNTIME_GVISOR;
    return strstr(program, "sysbox") != NULL ? RUNTIME_SYSBOX : RUNTIME_ORDINARY;
}

static int refuse(const cJSON *runtimes, const char *name, struct error *err) {
    AUTO_BUF struct buf names = {0};
    const cJSON *runtime;
    cJSON_ArrayForEach(runtime, runtimes) {
        if (runtime->string != NULL)
            buf_printf(&names, "%s%s", names.len > 0 ? ", " : "", runtime->string);
    }
    return error_set_kind(err, ERROR_NOT_FOUND,
                          "the engine has no runtime '%s'; add it to the engine's settings (for "
                          "gVisor, `sudo runsc install` and a restart), or choose one of: %.300s",
                          name, buf_str(&names));
}

int runtimes_find(const cJSON *document, const char *name, struct runtime *runtime,
                  struct error *err) {
    const cJSON *runtimes = jtree_get(document, "Runtimes");
    const char *wanted = name != NULL ? name : jtree_text(document, "DefaultRuntime");
    const cJSON *listed = jtree_get(runtimes, wanted);
    if (name != NULL && listed == NULL && !span_starts(span_of(name), SHIM_PREFIX))
        return refuse(runtimes, name, err);
    if (strlen(wanted) > RUNTIME_NAME_MAX_BYTES)
        return error_set(err, "the name of the engine's runtime is too long; shorten it");
    *runtime = (struct runtime){.kind = kind_of(wanted, jtree_text(listed, "path"))};
    /* A default that we treat differently is asked for by name, in case it has changed since. */
    if (name != NULL || runtime->kind != RUNTIME_ORDINARY)
        snprintf(runtime->name, sizeof runtime->name, "%s", wanted);
    return 0;
}
