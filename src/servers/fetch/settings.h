/* What the fetch server's command line and environment set. */
#pragma once

#include "base/common.h"

/* Sites that address MCP clients in robots.txt do so by the official server's product token. */
#define FETCH_USER_AGENT "ModelContextProtocol/1.0 (Autonomous; mcp-box/" MCP_BOX_VERSION ")"

struct fetch_settings {
    const char *user_agent;
    const char *proxy_url; /* NULL: as libcurl reads the environment */
    const char *ca_file;   /* NULL: the system's */
    bool ignore_robots;
};
