/* The fetch server: one tool, fetch. It applies no address rules: the host decides what a box
 * may reach. */
#pragma once

#include "servers/core/mcp.h"

/* Sites that address MCP clients in robots.txt do so by the official server's product token. */
#define FETCH_USER_AGENT "ModelContextProtocol/1.0 (Autonomous; mcp-box/" MCP_BOX_VERSION ")"

struct fetch_settings {
    const char *user_agent;
    const char *proxy_url; /* NULL: as libcurl reads the environment */
    const char *ca_file;   /* NULL: the system's */
    bool ignore_robots;
};

/* `settings` are borrowed for good. Call curl_global_init first. */
struct mcp_server fetch_server(const struct fetch_settings *settings);
