/* The requests whose answers can be kept for another run, and the keys that they are kept under. */
#pragma once

#include "mcp/message.h"
#include "os/sha256.h"

#define CACHE_REQUEST_MAX_BYTES (64 * KIB)
#define CACHE_ANSWER_MAX_BYTES (8 * MIB)

struct cache_key {
    enum mcp_method method;
    struct digest digest; /* of all that the client has said which could change the answer */
};

struct answer {
    bool is_error;
    struct span value; /* the result or the error */
};

/* Where answers are kept. Nothing here can fail: what is not kept is asked of the server. */
struct cache_ops {
    /* False if it has none. The answer lies in `storage`. */
    bool (*get)(void *context, const struct cache_key *key, struct buf *storage,
                struct answer *answer);
    void (*put)(void *context, const struct cache_key *key, struct answer answer);
    void (*drop)(void *context, const struct cache_key *key);
    void *context;
};

/* False if the message is no such request. `handshake` is the digest in the key of the client's
 * `initialize`, or {0} before one. */
bool cache_key_of(const struct mcp_message *message, const struct digest *handshake,
                  struct cache_key *key);
/* Whether it is for `initialize` or `server/discover`. */
bool cache_key_is_opening(const struct cache_key *key);
/* A word for what is asked, for a file name. NULL for a method whose answers are never kept. */
const char *cache_key_topic(const struct cache_key *key);

struct answer answer_of(const struct mcp_message *response);
/* Whether the same request can be expected to get it again: of errors, only "not supported" can. */
bool answer_is_lasting(const struct cache_key *key, struct answer answer);
