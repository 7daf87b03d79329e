/* The packages in one of the host's Python environments, going by their .dist-info folders. */
#pragma once

#include "base/strv.h"

struct installed_package {
    char *requirement; /* NAME==VERSION */
    char *url;         /* where it was installed from; NULL if from the index */
};

#define AUTO_INSTALLED_PACKAGE AUTO(installed_package_free)
void installed_package_free(struct installed_package *package);

/* `prefix` is the folder that has the environment's bin/ and lib/. */

/* Finds the package that has a file whose name, relative to site-packages, begins with `start`. */
bool installed_python_find(const char *prefix, const char *start,
                           struct installed_package *package);
/* Appends NAME==VERSION of each package from the index that was asked for by name. */
void installed_python_list(const char *prefix, struct strv *requirements);
