/* What an empty list does to a spec: the functions that the table in options.c names. Each takes
 * back what the earlier layers gave under the same key. */
#pragma once

#include "spec/spec.h"

typedef void clearer(struct spec *spec);

clearer clear_command;
clearer clear_args;
clearer clear_mounts; /* not the workspace */
clearer clear_unprotect;
clearer clear_hosts;
clearer clear_private_hosts;
/* A fixed value, such as where a server keeps its data, grants nothing and stays. */
clearer clear_inherited;
clearer clear_secrets;
clearer clear_allowed_tools;
