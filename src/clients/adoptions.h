/* Switches entries to their boxed forms, and keeps what it takes to switch each one back. */
#pragma once

#include "clients/client_config.h"
#include "clients/entry.h"

/* Gives each entry in the file the command and arguments of the one of its name in `entries`, and
 * the variables that it lacks. An entry with a URL loses that, and an adopted one is amended.
 * `planned` is the file as it was when the entries were made; an entry that has changed since is
 * refused. */
int adoptions_add(const struct client_config *planned, const struct client_entries *entries,
                  struct error *err);

/* Whether that edit, and its undoing, can be made. It changes nothing. */
int adoptions_check(const struct client_config *config, const struct client_entry *entry,
                    struct error *err);

/* Restores the entries in `names`, or all if it is empty, and appends to `report` what became of
 * each. All else in the file, and in those entries, stays as it is now. */
int adoptions_undo(const struct target *target, const struct strv *names, bool is_dry_run,
                   struct strv *report, struct error *err);

/* Whether `adopt` made the entry of this name, or with NULL any. A record that cannot be read
 * counts as a yes. */
bool adoptions_has(const struct client_config *config, const char *name);
