/* A program in the box has found a port of localhost closed. It may have meant this machine's. */
#include "egress/localhost.h"
#include "egress/rules.h"
#include "egress/symptom.h"
#include "run/hints.h"

/* The init gives permitted names addresses that begin so. A closed port there is no localhost's. */
#define PERMITTED_NAME_ADDRESS "127.64."

static uint16_t find_wanted_port(const struct failure *failure) {
    struct span text = failure->text;
    bool is_closed = symptom_is_closed_port(text);
    uint16_t port = is_closed ? symptom_closed_localhost_port(text) : 0;
    if (port != 0)
        return localhost_port_is_known(failure->plan->spec, port) ? 0 : port;
    if (span_contains(text, PERMITTED_NAME_ADDRESS) || !(is_closed || symptom_is_bare(text)))
        return 0;
    return localhost_port_in_settings(failure->plan->spec, failure->secrets);
}

void hint_localhost(const struct failure *failure, struct buf *hint) {
    const struct spec *spec = failure->plan->spec;
    uint16_t port = find_wanted_port(failure);
    if (port == 0)
        return;
    buf_printf(hint,
               "localhost:%u is the box's own port, not this machine's; to reach this machine's, ",
               port);
    if (spec->is_offline)
        buf_add_str(hint, "drop the policy that turns the network off, and ");
    buf_add_str(hint, spec->network == NETWORK_BRIDGE ? "add --network public " : "add ");
    struct host_rule wanted = rules_suggest(HOST_LOCALHOST, port, false);
    rules_put_flags(spec, &wanted, hint);
}
