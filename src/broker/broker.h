/* What all brokered connections of a run share: its keys, its authority, and what it trusts. */
#pragma once

#include <pthread.h>

#include "broker/authority.h"
#include "broker/keys.h"

/* {0} brokers nothing. */
struct broker {
    struct keys keys;
    struct authority *authority;
    SSL_CTX *to_box;
    SSL_CTX *to_origins; /* get it from broker_origin_context */
    struct buf roots;    /* as PEM, until they have been parsed */
    pthread_t root_parser;
    bool is_parsing_roots;
    bool has_had_requests;
};

/* Puts placeholders in `secrets`, and appends to `certificates` the one that the box has to trust.
 * Does nothing for a spec that brokers nothing. The spec and the secrets are borrowed. The caller
 * frees the broker, also after a failure. */
int broker_open(struct broker *broker, const struct spec *spec, struct secrets *secrets,
                struct buf *certificates, struct error *err);
/* For the client's side of a connection to an origin, whose certificate it verifies. */
SSL_CTX *broker_origin_context(struct broker *broker);
/* Whether connections to there are opened and read. All others stay end to end. */
bool broker_reads(const struct broker *broker, const char *name, uint16_t port);
void broker_free(struct broker *broker);
