/* Switches entries to their boxed forms, and keeps what it takes to switch each one back. */
#pragma once

#include "clients/settings.h"
#include "clients/stanza.h"

/* Gives each named entry its stanza's command and arguments, and the variables that it lacks.
 * `planned` is the file as it was when the stanzas were made; an entry that has changed since is
 * refused. */
int journal_adopt(const struct settings *planned, const struct stanzas *stanzas, struct error *err);

/* Restores the entries in `names`, or all if it is empty, and says what became of each. All else
 * in the file, and in those entries, stays as it is now. */
int journal_undo(const struct target *target, const struct strv *names, bool is_dry_run,
                 struct error *err);

/* Whether `adopt` made the entry of this name. A record that cannot be read counts as a yes. */
bool journal_has(const struct settings *settings, const char *name);
