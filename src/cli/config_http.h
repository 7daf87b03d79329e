/* `config --http`: the entry that connects a client to an endpoint of ours. */
#pragma once

#include "cli/verb.h"
#include "clients/client.h"

/* What is wrong with the command line, or NULL. */
const char *config_http_misuse(const struct invocation *call);
/* Appends a settings file that holds just that entry. */
int config_http_preview(const struct invocation *call, const struct target *target,
                        const char *name, struct buf *text, struct error *err);
/* Does what --install or --remove asks, and appends to `report` the lines that say so. */
int config_http_edit(const struct invocation *call, const struct target *target, const char *name,
                     struct strv *report, struct error *err);
