/* The fetch server: one tool, fetch. It applies no address rules: the host decides what a box
 * may reach. */
#pragma once

#include "servers/core/builtin.h"
#include "servers/fetch/settings.h"

/* `settings` are borrowed for good. Call curl_global_init first. */
struct builtin_server fetch_server(const struct fetch_settings *settings);
