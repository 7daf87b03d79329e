/* Works out what a simple shell script would start, without running it. Simple means variables,
 * `cd`, `set`, `source` of a file of variables, and then one command. Anything else is refused,
 * never guessed at. */
#pragma once

#include "base/strv.h"

struct script {
    /* The caller sets these. */
    const char *path;  /* what $0 stands for; NULL for a line that is in no file */
    char *const *args; /* what "$@" stands for; ends in NULL */
    char *folder;      /* where it starts, and afterwards where its command does; owned, or NULL */

    struct strv argv;      /* the command */
    struct strv exported;  /* NAME=VALUE, for the command */
    struct strv secrets;   /* NAME=SOURCE, for those whose values are kept somewhere else */
    struct strv variables; /* NAME=VALUE, exported or not */
    size_t sourced;        /* how many files it has read */
};

#define AUTO_SCRIPT AUTO(script_free)
void script_free(struct script *script);

/* The error completes a sentence whose subject is the script. */
int script_read(struct script *script, struct span text, struct error *err);
