/* The shell server: one tool, run_command. */
#pragma once

#include "servers/core/builtin.h"

struct builtin_server shell_server(void);
