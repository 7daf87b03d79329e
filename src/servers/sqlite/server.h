/* The sqlite server. */
#pragma once

#include "servers/core/builtin.h"

/* `path` is absolute, and borrowed for good. The file is created by the first write. */
struct builtin_server sql_server(const char *path);
