/* The edit that switches one entry to its boxed form, and the record that takes it back.
 *
 * A record has `was`, the old spelling of each member that we replaced; `added`, the variables that
 * we set; and `had_env`. It may also have `was_json`, the values of the first; `new`, the names of
 * members that we added; `removed` and `taken_out`, the JSON of the members and variables that we
 * removed; and `text`, the bytes of the file `before` and `after`, as far as they differ. */
#pragma once

#include "clients/client_config.h"
#include "clients/entry.h"
#include "os/jtree.h"

/* Edits `config->text`. `record` is empty, or is that of the entry's earlier adoption. */
int adoption_make(struct client_config *config, const struct client_entry *entry, cJSON *record,
                  struct error *err);
/* Undoes it in `text`, but for what somebody else has changed since. The record is named for its
 * entry. */
int adoption_undo(const struct client_config *config, const cJSON *record, struct buf *text,
                  struct error *err);
