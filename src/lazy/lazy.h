/* The stage between the client and the relay that lets a server start late, or again. It answers
 * from the cache until a request needs the server. Then it holds the client's messages while a box
 * starts, replays the client's transcript to the new server, and compares the answers. It does no
 * I/O.
 *
 *     ASLEEP -> STARTING -> REPLAYING -> AWAKE -> PAUSED -> STARTING ...
 */
#pragma once

#include "lazy/held.h"
#include "lazy/listens.h"
#include "lazy/transcript.h"

#define LAZY_OPENING_HAS_CHANGED                                                                   \
    "the server's capabilities or instructions are not those that the client was given; it gets "  \
    "the new ones when it next connects"

enum lazy_state {
    LAZY_ASLEEP,
    LAZY_STARTING,  /* the owner starts a box, and calls lazy_advance once its server runs */
    LAZY_REPLAYING, /* the owner goes on calling that */
    LAZY_AWAKE,     /* messages pass, and the transcript listens */
    LAZY_PAUSED,    /* new requests are held, while the server finishes those that it has */
};

struct lazy {
    /* The owner sets these and `transcript.cache`, and leaves the rest {0}. */
    enum lazy_state state;  /* ASLEEP or AWAKE at first */
    struct mcp_sink client; /* with a backlog */
    struct mcp_sink server; /* is sent nothing while ASLEEP or STARTING */

    /* The owner reads these. */
    bool has_given_up; /* the conversation cannot go on, so the owner stops the box */
    struct error why;

    struct held held;
    struct transcript transcript;
    struct listens listens;
    size_t replayed;    /* how many of the transcript's entries */
    bool awaits_answer; /* to the entry after those */
    bool is_legacy;
    bool has_changed[MCP_LIST_COUNT];
    bool opening_has_changed;
};

void lazy_from_client(struct lazy *lazy, const struct mcp_message *message);
/* It sends nothing to the server, so the `server` sink may call it. */
void lazy_from_server(struct lazy *lazy, const struct mcp_message *message);

/* Whether it is STARTING or REPLAYING. */
bool lazy_is_waking(const struct lazy *lazy);
bool lazy_can_advance(const struct lazy *lazy);
/* Replays the next entry. After the last, it lets the held messages go, and is AWAKE. */
void lazy_advance(struct lazy *lazy);
/* True once, when the server is awake, if its answer to the handshake is not the one that the
 * client was given. MCP cannot tell the client, so the owner says LAZY_OPENING_HAS_CHANGED. */
bool lazy_take_opening_change(struct lazy *lazy);

/* Whether the server may be replaced now: not while it owes the replay an answer. */
bool lazy_can_pause(const struct lazy *lazy);
void lazy_pause(struct lazy *lazy);
/* The server has gone, and the owner starts another. What is held stays held. */
void lazy_start_over(struct lazy *lazy);

/* Gives up on a server that has run for this long, if that is too long and it is still waking. */
void lazy_limit_waking(struct lazy *lazy, int64_t running_ms);
/* There is no server after all. Fails the requests that are held, and goes back to sleep. */
void lazy_fail(struct lazy *lazy, const char *why);
void lazy_free(struct lazy *lazy);
