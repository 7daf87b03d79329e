/* The grants in a project's spec that need the user's approval: all but those that are known to
 * keep to the project's folder. */
#pragma once

#include "os/jtree.h"
#include "spec/specset.h"

/* Stored kinds that are read back. */
#define KIND_SECRET_FILE "file"
#define KIND_SECRET_COMMAND "command"

/* An approval stores the first three fields, and `trust --json` prints them, so a released `kind`
 * never changes. */
struct project_grant {
    char *who; /* a server's name, or "policy NAME" */
    const char *kind;
    char *what;     /* may be "" */
    char *sentence; /* only for people; it holds text from the file */
};

struct project_grants {
    struct project_grant *items;
    size_t len;
};

#define AUTO_PROJECT_GRANTS AUTO(project_grants_free)

/* Judges what each of the project's servers and policies comes to, once profiles, policies and
 * links are followed. It looks at paths and at git's config, but opens no file and reads no
 * variable that they name. */
int project_grants_find(const struct specset *specset, struct project_grants *found,
                        struct error *err);
/* Gives the servers in the list the pins that the specset's lock now has, and no others. */
int project_grants_renew_pins(const struct specset *specset, struct project_grants *found,
                              struct error *err);
/* Adds them to `object` as an array called `name`. */
void project_grants_describe(cJSON *object, const char *name, const struct project_grants *found);
void project_grants_free(struct project_grants *found);
