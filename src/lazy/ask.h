/* The requests whose answers can be kept for another run, and the names that they are kept under.
 * Pure. */
#pragma once

#include "mcp/message.h"
#include "os/sha256.h"

#define ASK_MAX_BYTES (64 * KIB)
#define ANSWER_MAX_BYTES (8 * MIB)
#define ASKS_MAX 256 /* that one run serves, or learns */

enum topic {
    TOPIC_TOOLS,
    TOPIC_PROMPTS,
    TOPIC_RESOURCES,
    TOPIC_OPENING,
    TOPIC_LOGGING,
    TOPIC_SUBSCRIPTION, /* to a resource; it is replayed, but its answer is never kept */
};
#define LIST_TOPICS TOPIC_OPENING /* those before it are lists */

struct topic_words {
    const char *name;    /* for a list, also its capability */
    const char *changed; /* the notification */
    const char *filter;  /* what a subscription calls that */
};
extern const struct topic_words topics[];

struct ask {
    enum topic topic;
    struct digest name; /* of all that the client has said which could change the answer */
};

struct answer {
    bool is_error;
    struct span value; /* the result or the error */
};

/* Where answers are kept. Nothing here can fail: what is not kept is asked of the server. */
struct memory {
    /* False if it has none. The answer lies in `storage`. */
    bool (*recall)(void *context, const struct ask *ask, struct buf *storage,
                   struct answer *answer);
    void (*remember)(void *context, const struct ask *ask, struct answer answer);
    void (*forget)(void *context, const struct ask *ask);
    void *context;
};

/* False if the message is no such request. `handshake` is the name of the client's `initialize`,
 * or {0} before one. */
bool ask_read(const struct message *message, const struct digest *handshake, struct ask *ask);
/* Sets *handshake if the ask is an `initialize`. */
void ask_note_handshake(const struct message *message, const struct ask *ask,
                        struct digest *handshake);

struct answer answer_of(const struct message *response);
/* Whether the same request can be expected to get it again: of errors, only "not supported" can. */
bool answer_is_lasting(const struct ask *ask, struct answer answer);
/* Appends `"result":VALUE` or `"error":VALUE`. */
void answer_put(struct buf *out, struct answer answer);
