/* Secrets in a server's command line. They are written [secret:NAME], and the init fills them in.
 */
#pragma once

#include "spec/spec.h"

/* Refuses a mark that names none of the spec's secrets. */
int argument_secrets_check(const struct spec *spec, struct error *err);

/* Warns of each ${NAME} in a server's arguments, which nothing expands. */
void argument_secrets_warn(const struct spec *spec);
