/* A file of variables, as dotenv libraries and clients read one. Nothing in it is expanded. */
#pragma once

#include "base/strv.h"

/* Appends NAME=VALUE for each line that sets a variable. Other lines are passed over. */
void env_file_parse(struct span text, struct strv *variables);
int env_file_read(const char *path, struct strv *variables, struct error *err);
