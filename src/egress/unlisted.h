/* Who decides about the hosts that a spec does not list. Whatever they decide, such a host is
 * reached only at a public address. */
#pragma once

#include "egress/rules.h"

struct attempt;

enum unlisted_verdict {
    UNLISTED_REFUSED,
    UNLISTED_ALLOWED,      /* until egress_review finds another verdict */
    UNLISTED_ALLOWED_ONCE, /* and not judged again */
    UNLISTED_WAITS,        /* for egress_review */
};

/* Why a connection is judged. */
enum unlisted_stage {
    UNLISTED_IS_NEW, /* only then may the person be asked */
    UNLISTED_IS_WAITING,
    UNLISTED_IS_OPEN,
};

/* With {0}, all of them are refused. */
struct unlisted_hosts {
    /* Adds the ports that are allowed for the name, with rules_add_ports. With `may_ask`, it also
     * adds those that the person would be asked about. */
    void (*add_ports)(void *context, const char *name, bool may_ask, uint16_t *ports,
                      size_t *count);
    /* May give the attempt a `trouble` of its own, unless it is allowed. */
    enum unlisted_verdict (*judge)(void *context, struct attempt *attempt,
                                   enum unlisted_stage stage);
    void *context;
};
