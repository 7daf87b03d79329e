/* `project`: the workspace is the folder that the client starts mcp-box in. */
#pragma once

#include "spec/layer.h"

setter set_project;

/* Refuses a layer that names the workspace in both ways. */
int project_check_layer(const struct layer *layer, struct error *err);

/* False for /, the home folder, and a folder that holds that. `folder` is a real path. */
bool project_can_be(const char *folder);

/* After the layers have been applied, mounts the current folder if the spec follows the project and
 * that folder can be one. */
int project_add_workspace(struct spec *spec, struct error *err);
