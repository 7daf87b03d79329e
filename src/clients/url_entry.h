/* An entry that has a client connect to a URL, and start no program. */
#pragma once

#include "clients/client.h"

struct url_entry {
    const char *name;
    const char *url;
    /* The bearer token: the variable of the client's that holds it, or else its value. With
     * neither, the entry has none. */
    const char *token_variable;
    struct span token;
};

/* Whether an entry can name a variable for its token. */
bool url_entry_takes_variable(const struct client *client);
bool url_entry_leads_to(const struct client *client, struct span entry_json, const char *url);
/* Appends the entry as JSON. Fails for a client that takes no URL. */
int url_entry_put(const struct client *client, const struct url_entry *entry, struct buf *json,
                  struct error *err);
/* Appends a settings file that holds just this entry. */
int url_entry_preview(const struct target *target, const struct url_entry *entry, struct buf *text,
                      struct error *err);
