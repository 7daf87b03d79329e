#include "os/env.h"

#include <stdlib.h>

const char *env_or(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : fallback;
}

const char *env_get(const char *name) {
    return env_or(name, NULL);
}
