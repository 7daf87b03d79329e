/* Puts our entries into a client's settings, and takes them out. Each appends to `report` the lines
 * that tell the user what it did. */
#pragma once

#include "clients/entry.h"
#include "clients/url_entry.h"

/* Refuses what install_entries would refuse, and changes nothing. Appends to `to_confirm` a line
 * for each thing that an entry would lose and that the user has to agree to. */
int install_check(const struct target *target, const struct client_entries *entries,
                  struct strv *to_confirm, struct error *err);
/* All of them or none. An entry of ours is updated; anybody else's is refused, and so is a loss
 * that is not in `confirmed`. */
int install_entries(const struct target *target, const struct client_entries *entries,
                    const struct strv *confirmed, struct strv *report, struct error *err);
int install_remove(const struct target *target, const struct strv *names, struct strv *report,
                   struct error *err);

/* The same for an endpoint's entry. Any other entry of that name is refused, and so is a token for
 * a file that other users can read. The second looks only at the entry's name and URL. */
int install_url_entry(const struct target *target, const struct url_entry *entry,
                      struct strv *report, struct error *err);
int install_remove_url_entry(const struct target *target, const struct url_entry *entry,
                             struct strv *report, struct error *err);

/* Appends a settings file that holds just these entries. */
int install_preview(const struct target *target, const struct client_entries *entries,
                    struct buf *text, struct error *err);
