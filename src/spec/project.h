/* `project`: the workspace is the folder that the client starts mcp-box in. */
#pragma once

#include "spec/layer.h"

setter set_project;

/* Refuses a layer that names the workspace in both ways. */
int project_check_layer(const struct layer *layer, struct error *err);

/* After the layers have been applied, mounts the current folder if the spec follows the project.
 * In /, the home folder or a folder that holds that, it mounts nothing. */
int project_add_workspace(struct spec *spec, struct error *err);
