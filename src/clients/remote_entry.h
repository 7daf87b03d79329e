/* Adopting an entry that has its client connect to a URL. */
#pragma once

#include "clients/entry.h"

/* Gives an entry that has a `url` the mcp-remote line that would do the same, which the converter
 * can read. */
int remote_entry_to_line(struct client_entry *entry, const struct client *client,
                         struct span entry_json, struct error *err);
/* Whether a member is one of those that an entry with a command must not have. */
bool remote_entry_owns(const struct client *client, const char *member);
