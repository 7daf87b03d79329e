/* Settings from the environment. An empty variable counts as unset. */
#pragma once

#include <unistd.h>

#include "base/error.h"

#ifdef __APPLE__ /* elsewhere unistd.h declares it */
extern char **environ;
#endif

const char *env_get(const char *name);
const char *env_or(const char *name, const char *fallback);
/* Leaves *value alone when the variable is unset. */
int env_number(const char *name, uint64_t max, uint64_t *value, struct error *err);
