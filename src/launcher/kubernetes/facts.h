/* Which cluster kubectl leads to, and what that cluster says of itself. */
#pragma once

#include "launcher/kubernetes/kubectl.h"

struct cluster_facts {
    char version[64];
    char arch[16];       /* of the nodes that boxes are to run on */
    struct strv targets; /* where the API server listens, for the init to try; see wire/pod.h */
};

/* Fills in an empty `kubectl` from the user's kubeconfig, or else for the service account that we
 * run under. A NULL namespace stands for kubectl's own. It does not contact the cluster. */
int facts_read_context(struct kubectl *kubectl, const char *namespace, struct error *err);
void facts_free_context(struct kubectl *kubectl);

/* Unless they `must_be_fresh`, the facts may be a few minutes old. */
int facts_read(const struct kubectl *kubectl, bool must_be_fresh, struct cluster_facts *facts,
               struct error *err);
/* The time by the API server's clock, in Unix milliseconds; by ours if it will not say. */
int64_t facts_ask_time_ms(const struct kubectl *kubectl);
/* Takes the facts out of an object with the answers to /version and /api, under those names. */
void facts_take(const cJSON *answers, struct cluster_facts *facts);
