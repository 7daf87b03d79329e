/* Chooses the launcher. Docker's, which also drives Podman, is the only one. */
#pragma once

#include "launcher/launcher.h"

/* NULL, saying why, unless it answers. */
struct launcher *launcher_open(struct error *err);

/* A client that starts at login is often up before Docker Desktop is, so this gives the launcher
 * MCP_BOX_ENGINE_WAIT seconds to answer. If that is unset, it waits only if `may_wait_by_default`
 * and an engine that starts at login is installed. A launcher that never answers is no error here:
 * launcher_open says why. */
int launcher_await(bool may_wait_by_default, struct error *err);
