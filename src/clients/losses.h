/* What entries of ours would lose if `config --install` gave them new arguments. */
#pragma once

#include "clients/client_config.h"
#include "clients/entry.h"

/* Lines for the user, with credentials masked. Start with {0}. */
struct losses {
    /* Of entries that hold more than an earlier `config` was told: those that `adopt` made, and
     * those that would stop passing on a value in their own `env`. */
    struct strv to_confirm;
    struct strv to_report; /* of the others */
};

#define AUTO_LOSSES AUTO(losses_free)

int losses_find(const struct client_config *config, const struct client_entries *entries,
                struct losses *losses, struct error *err);
void losses_free(struct losses *losses);
