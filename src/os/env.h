/* Variables of the environment. An empty one counts as unset. Ours are read through settings.h. */
#pragma once

#include <unistd.h>

#ifdef __APPLE__ /* elsewhere unistd.h declares it */
extern char **environ;
#endif

const char *env_get(const char *name);
const char *env_or(const char *name, const char *fallback);
