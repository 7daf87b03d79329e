/* What a client has said that a newly started server has to be told: the handshake, the lists that
 * it asked for, its log level and the resources that it subscribed to. The transcript also fills
 * the cache with the answers, up to the client's first real request, on which later ones may
 * depend. */
#pragma once

#include "lazy/cache_key.h"
#include "mcp/pending.h"

#define TRANSCRIPT_MAX 256

struct transcript_entry {
    struct mcp_message *message;
    struct cache_key key;
    struct digest answer;   /* of what the client got; {0} while it has nothing */
    struct digest revision; /* that an opening was accepted in; {0} for anything else */
    bool came_from_cache;   /* so a server's answer renews the cached one */
    bool was_cached;        /* by this run */
};

/* The owner sets `cache`, which is borrowed, and leaves the rest {0}. */
struct transcript {
    const struct cache_ops *cache;
    struct transcript_entry entries[TRANSCRIPT_MAX];
    size_t len;
    struct digest handshake; /* see cache_key_of */
    struct mcp_pending open; /* the entries' requests that a running server has yet to answer */
    size_t requests_cached;
    bool has_stopped_caching;
};

/* While there is no server. Each is false if the message has to go to one after all. */
bool transcript_add_initialized(struct transcript *transcript,
                                const struct mcp_message *notification);
/* Looks the request up in the cache, and adds it. The answer lies in `storage`. */
bool transcript_add_cached(struct transcript *transcript, const struct mcp_message *request,
                           struct buf *storage, struct answer *answer);

/* While a server runs. Its messages are as the client gets them: after the tool rules, the lock and
 * the redaction. */
void transcript_hear_client(struct transcript *transcript, const struct mcp_message *message);
void transcript_hear_server(struct transcript *transcript, const struct mcp_message *message);
/* Takes a new server's answer to an entry that was replayed. */
void transcript_renew(struct transcript *transcript, struct transcript_entry *entry,
                      struct answer answer);

/* The server has gone. Drops the requests that it ignored, which would hold up a replay. */
void transcript_drop_unanswered(struct transcript *transcript);
void transcript_free(struct transcript *transcript);
