/* What a client puts in place of ${NAME} and its like, as far as we can tell from here. */
#pragma once

#include "base/strv.h"
#include "clients/client.h"

struct filling {
    const struct client *client;
    const char *project;     /* for ${workspaceFolder}; NULL if there is none */
    const char *some_folder; /* stands in for a folder that only the client knows; may be NULL */
    /* Each gets references as they are spelled, once each, unless it is NULL. */
    struct strv *read;    /* those that took a variable of our environment */
    struct strv *guessed; /* those that got a stand-in, such as ${input:key} */
};

/* Appends the text, filled in. False if a part of it is a stand-in. */
bool fill_in(const struct filling *filling, const char *text, struct buf *out);
