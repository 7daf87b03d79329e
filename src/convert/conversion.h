/* What a command line becomes in a box; see convert.h. */
#pragma once

#include "spec/resolve.h"

struct conversion {
    char *name; /* of the client's entry that it came from, or NULL */
    struct source source;
    struct overrides overrides; /* the options, and the server's arguments */
    /* The variables that the options name without a value. Each is NAME=VALUE, or NAME if only the
     * client's own environment has the value. */
    struct strv variables;
    /* NAME=VALUE of the secrets that stood in the line, and of values that the client fills in.
     * mcp-box has to be started with them. */
    struct strv moved;
    struct strv
        kept_in_files; /* NAME=VALUE of the secrets that are read from files at each start */
    struct strv notes; /* what the user should know */

    /* These are only for a client's entry. */
    char *spelled_source;  /* what to write for the source, if the client fills in a part of it */
    char *folder;          /* where it starts, if it says so */
    struct strv forwarded; /* the names of variables that the client has to pass on */
    struct strv folders;   /* to be made, as they are mounted and do not exist yet */
    struct strv taken_out; /* the names of variables that the entry has to lose */
};

#define AUTO_CONVERSION AUTO(conversion_free)

void conversion_free(struct conversion *conversion);

/* Adds an option by its key in a spec file. */
int conversion_set(struct conversion *conversion, const char *key, const char *text,
                   struct error *err);

/* Takes back every value of an option. */
void conversion_unset(struct conversion *conversion, const char *key);
bool conversion_has(const struct conversion *conversion, const char *key);

/* Whether a variable, NAME or NAME=VALUE, is likely to hold a credential. */
bool looks_secret(const char *assignment);
/* Whether it is a URL with credentials in it. */
bool has_password(const char *value);
/* strv_free for a list that may hold secrets. */
void texts_wipe(struct strv *texts);
