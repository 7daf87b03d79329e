/* Listens to a client and a running server, and keeps the answers that a stand-in could give next
 * time. It stops at the client's first real request, since later answers may depend on that. */
#pragma once

#include "base/lines.h"
#include "lazy/ask.h"
#include "mcp/pending.h"

/* The owner sets `memory`, which is borrowed. */
struct learner {
    const struct memory *memory;
    struct digest handshake;
    struct lines lines;
    struct pending open; /* a request's `call.number` is its place in `asks` */
    struct ask asks[ASKS_MAX];
    size_t ask_count;
    bool is_done;
    struct ask kept[ASKS_MAX]; /* whose answers this run has put in the memory */
    size_t kept_count;
};

/* Call it before the relay gets the bytes. */
void learner_hear_client(struct learner *learner, struct span bytes);
/* Takes a message as the client gets it: after the tool rules, the lock and the masking. */
void learner_hear_server(struct learner *learner, struct span line);
/* Keeps an answer if it is a lasting one, and otherwise drops the one that was kept. */
void learner_keep(struct learner *learner, const struct ask *ask, struct answer answer);
void learner_free(struct learner *learner);
