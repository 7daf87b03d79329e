/* The consent's verdicts on the hosts that a spec does not list. */
#pragma once

#include "egress/unlisted.h"
#include "run/consent.h"

struct unlisted_hosts consent_for_egress(struct consent *consent);
/* Appends a hint if the `failure` may be of a connection to a port that is not asked about. */
void consent_explain(const struct consent *consent, struct span failure, struct buf *note);
