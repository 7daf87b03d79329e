/* The sqlite server. */
#pragma once

#include "servers/core/mcp.h"

/* `path` is absolute, and borrowed for good. The file is created by the first write. */
struct mcp_server sql_server(const char *path);
