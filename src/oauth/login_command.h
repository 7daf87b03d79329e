#pragma once

#include "spec/spec.h"

/* Appends the command that logs in to this remote server, from any folder. */
void login_command_put(struct buf *out, const struct spec *spec);
