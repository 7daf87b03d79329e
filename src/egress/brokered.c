#include "egress/brokered.h"

#include <stdio.h>

#include "egress/renewal.h"

static int on_request(void *context, const struct broker_request *request, struct error *err) {
    struct egress *egress = ((struct brokered *)context)->egress;
    return egress->record_request(egress->context, request, err);
}

/* It is reported at once, as the client may fail its call before it closes the connection. */
static void on_trouble(void *context, bool is_refusal, const char *text) {
    struct brokered *brokered = context;
    struct attempt trouble = {.port = brokered->attempt->port,
                              .is_refusal = true,
                              .broker_verdict = is_refusal ? "refused a request to"
                                                           : "could not complete a request to"};
    memcpy(trouble.name, brokered->attempt->name, sizeof trouble.name);
    snprintf(trouble.trouble, sizeof trouble.trouble, "%s", text);
    brokered->egress->report(brokered->egress->context, &trouble);
}

static void on_misplaced(void *context, struct key *key) {
    struct brokered *brokered = context;
    struct error line;
    if (key->was_misplaced)
        return;
    key->was_misplaced = true;
    error_format(
        &line,
        "%s rejected a request that had the placeholder for %s outside its declared place; "
        "name the place, as in --broker %s=%s,header=NAME, or for a key in a body or a path add "
        "--no-broker",
        brokered->attempt->name, key->name, key->name, brokered->attempt->name);
    brokered->egress->warn(brokered->egress->context, line.text);
}

static void on_rejected(void *context, struct key *key) {
    renewal_begin(((struct brokered *)context)->egress, key);
}

void brokered_open(struct brokered *brokered, struct egress *egress, const struct attempt *attempt,
                   enum address_scope scope) {
    static const struct broker_events events = {.request = on_request,
                                                .trouble = on_trouble,
                                                .misplaced = on_misplaced,
                                                .rejected = on_rejected};
    *brokered = (struct brokered){.egress = egress, .attempt = attempt};
    if (!broker_reads(egress->broker, attempt->name, attempt->port))
        return;
    struct broker_route route = {.port = attempt->port,
                                 .is_local = scope == ADDRESS_SCOPE_LOOPBACK ||
                                             scope == ADDRESS_SCOPE_PRIVATE};
    memcpy(route.name, attempt->name, sizeof route.name);
    brokered->session = broker_session_open(egress->broker, &route, &events, brokered);
}
