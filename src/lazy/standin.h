/* Answers a client in a server's place, from memory, until a request needs the server. Then it
 * holds the client's requests while the server is asked the same things, and compares the answers.
 * It does the same when a running server is replaced by a new one.
 * It stands on the client's side of the relay, and does no I/O. */
#pragma once

#include "lazy/learner.h"
#include "lazy/listeners.h"
#include "lazy/steps.h"

enum standin_state {
    STANDIN_ASLEEP,
    STANDIN_WAKING, /* the owner starts a box, and then calls standin_next */
    STANDIN_AWAKE,  /* it only learns */
    STANDIN_PAUSED, /* it holds new requests, while the server finishes those that it has */
};

/* The owner sets `state` and `learner.memory`. */
struct standin {
    enum standin_state state;
    struct learner learner;
    struct buf to_client; /* whole lines; the owner sends and clears them after every call */
    struct buf to_server;
    struct buf delivered; /* what standin_next last gave */

    struct lines input;
    struct buf held;              /* whole lines */
    struct pending held_requests; /* a request's `call.number` is where it begins in `held` */
    struct listeners listeners;
    struct steps steps;
    size_t replayed;
    bool awaits_answer; /* to steps.items[replayed] */
    bool is_legacy;
    bool has_changed[LIST_TOPICS];
    bool opening_has_changed;

    bool is_void; /* this conversation cannot go on; `why` says so */
    struct error why;
};

/* False once it is awake: the caller then gives the bytes to the relay itself. At the end of the
 * input, pass one newline. */
bool standin_take_input(struct standin *standin, struct span bytes);
/* Whether to stop reading the client. */
bool standin_is_full(const struct standin *standin);

/* While the server runs: the next bytes for the relay, borrowed until the next call. */
bool standin_next(struct standin *standin, struct span *bytes);
/* Takes a message from the relay. False if the caller is to pass it on to the client. */
bool standin_take_output(struct standin *standin, struct span line);

/* Takes a message on its way from the relay to the server. */
void standin_hear_sent(struct standin *standin, struct span line);

/* Whether the server may be replaced now: not while it owes the stand-in an answer. */
bool standin_can_pause(const struct standin *standin);
/* From here on no request gets through. Go on calling standin_next, for the client's answers and
 * cancellations. */
void standin_pause(struct standin *standin);
/* The server has gone, and the owner starts another box. Leaves it waking. */
void standin_start_over(struct standin *standin);

/* Ends a waking for good, unless it has been ended. The owner stops the box. */
void standin_give_up(struct standin *standin, const char *why);
/* There is no box after all. Fails the requests that are held, and goes back to sleep. */
void standin_fail(struct standin *standin, const char *why);
void standin_free(struct standin *standin);
