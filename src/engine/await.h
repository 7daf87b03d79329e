/* A client that starts at login is often up before Docker Desktop is. */
#pragma once

#include "base/error.h"

/* Gives an engine that does not answer yet MCP_BOX_ENGINE_WAIT seconds to start. Unset, it waits
 * only if stdin is no terminal and an engine that starts at login is installed. An engine that
 * never comes is no error here: the next engine_open says why. */
int engine_await(struct error *err);
