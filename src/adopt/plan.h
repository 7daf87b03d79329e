/* What `adopt` will do with one entry of a client's, and afterwards what came of it. */
#pragma once

#include "clients/client_config.h"
#include "clients/entry.h"

enum outcome {
    OUTCOME_LEFT,    /* it cannot be boxed, or is already */
    OUTCOME_PLANNED, /* it has not been tried yet */
    OUTCOME_FAILED,  /* it was tried, and stays as it is */
    OUTCOME_BOXED,   /* no call to it was seen to work */
    OUTCOME_PROVEN,
};

struct adopt_plan {
    const struct client_config *config; /* borrowed, as is its target */
    const struct target *target;
    struct conversion conversion; /* as the entry will spell it */
    char *server;                 /* the SERVER of an entry that is amended; else NULL */

    enum outcome outcome;
    char *reason;      /* for the outcome; never NULL once the plan is made */
    struct strv needs; /* what is known to be missing */

    /* Of an entry that is planned. */
    struct spec spec; /* a preview, with what the client fills in */
    bool has_profile;
    /* The references, such as ${VAR}, that take a variable of the user's, and those that only the
     * client can fill in. */
    struct strv read;
    struct strv guessed;
    struct strv refused; /* the hosts that --allow-host would have opened in its trial */
};

void adopt_plan_free(struct adopt_plan *plan);

void adopt_plan_conclude(struct adopt_plan *plan, enum outcome outcome, const char *format, ...)
    PRINTF_LIKE(3, 4);
void adopt_plan_add_need(struct adopt_plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether a word of its package's name is one of `words`, each of which is between spaces. */
bool adopt_plan_is_named_for(const struct adopt_plan *plan, const char *words);
/* Whether its workspace is another folder each time: whichever project the client has open. */
bool adopt_plan_follows_projects(const struct adopt_plan *plan);
/* The SERVER, as the entry will spell it. */
const char *adopt_plan_server(const struct adopt_plan *plan);
/* Start with {0}, and free the entry also after a failure. */
int adopt_plan_make_entry(const struct adopt_plan *plan, struct client_entry *entry,
                          struct error *err);
