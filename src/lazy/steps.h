/* What a client has said that a newly started server has to be told: the handshake, the lists that
 * it asked for, its log level and the resources that it subscribed to. Pure. */
#pragma once

#include "lazy/ask.h"
#include "mcp/pending.h"

struct step {
    struct buf line;
    bool is_request;
    bool is_from_memory; /* the client's answer came from the cache, which a server's answers renew
                          */
    uint64_t serial;
    struct ask ask;
    struct digest given; /* of the answer that the client got; {0} while it has none */
    struct digest terms; /* of the part of it that cannot be taken back */
};

/* {0} holds none. */
struct steps {
    struct step items[ASKS_MAX];
    size_t len;
    uint64_t last_serial;
    struct pending open; /* a request's `call.number` is its step's serial */
};

/* Notes the answer that the client has. */
void step_set_answer(struct step *step, struct answer answer);

/* For what is said while there is no server. Something that is said twice is kept once. False if
 * there is no room, or if it had another answer before. */
bool steps_add(struct steps *steps, struct step step, struct span line);

/* For what passes to and from a running server. `handshake` is as in ask_read. */
void steps_hear_client(struct steps *steps, const struct message *message,
                       const struct digest *handshake);
void steps_hear_response(struct steps *steps, const struct message *response);
/* The server has gone. A request that it ignored would hold up the next one. */
void steps_drop_unanswered(struct steps *steps);

void steps_free(struct steps *steps);
