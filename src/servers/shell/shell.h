/* The shell server: one tool, run_command. */
#pragma once

#include "servers/core/mcp.h"

struct mcp_server shell_server(void);
