/* What a build in the engine is told of the user's settings: proxies, package indexes and the
 * network. */
#pragma once

#include "engine/info.h"

/* Whose code a build runs. */
enum build_kind {
    BUILD_OURS,    /* only ours */
    BUILD_SCRIPTS, /* our Dockerfile, with a package's or a repository's scripts */
    BUILD_FOREIGN, /* another's Dockerfile: it is told the proxy, and no index's address */
};

struct build_settings {
    cJSON *arguments;
    const char *network; /* borrowed; NULL for the engine's own */
    /* What to add to the error if the build fails; borrowed, or NULL. */
    const char *advice;
};

#define AUTO_BUILD_SETTINGS AUTO(build_settings_free)

/* In a build, a loopback address is the build's own. Unless the user chose the network, a proxy or
 * an index at such an address is made reachable where that is safe. The caller frees the result. */
void build_settings_read(const struct engine *engine, const struct engine_info *engine_info,
                         enum build_kind kind, struct build_settings *settings);
void build_settings_free(struct build_settings *settings);
