/* The gateway's servers. To each, the gateway is an MCP client. */
#pragma once

#include "base/lines.h"
#include "gateway/downstream.h"
#include "gateway/listing.h"
#include "gateway/options.h"
#include "gateway/supervisor.h"

#define UPSTREAM_UNREAD_MAX_BYTES MESSAGE_MAX_BYTES /* that one server can make us hold for it */
#define UPSTREAM_SEEN_URIS_MAX 256

enum upstream_state {
    UPSTREAM_DOWN,
    UPSTREAM_STARTED, /* waits to learn who the client is */
    UPSTREAM_OPENING, /* owes its answer to `initialize` or `server/discover` */
    UPSTREAM_OPENED,  /* waits for the client to finish its own opening */
    UPSTREAM_READY,
    UPSTREAM_STOPPING,
};

/* Both sides of the gateway, with the time and the ids that all their conversations share. */
struct peers {
    struct gateway_options options;
    int64_t now;
    int64_t last_id; /* of a request of ours, to either side */
    struct downstream client;
    struct upstream *servers;
    size_t server_count;
};

struct upstream {
    struct peers *peers;
    size_t index;
    const char *name;
    struct mcp_sink sink;
    enum upstream_state state;
    struct supervisor supervisor;
    struct mcp_pending ours;   /* our open requests to it; the data is a call, or NULL */
    struct mcp_pending theirs; /* see server_requests.h */
    size_t call_count;
    size_t kept_bytes; /* of the calls that may have to be repeated */

    /* What it has told us. This outlasts a restart, so that the client sees no change. */
    bool is_modern;
    bool has_list[MCP_LIST_COUNT];
    bool has_logging;
    bool has_completions;
    bool has_subscriptions;
    bool has_app; /* one of its tools has named a page, which the client may still be showing */
    struct buf instructions;
    struct listing lists[MCP_LIST_COUNT];
    uint64_t seen_uris[UPSTREAM_SEEN_URIS_MAX]; /* hashes of the last unlisted ones that it named */
    size_t seen_uri_count;
};

/* NULL if there is none. The second finds the SERVER of SERVER__NAME. */
struct upstream *upstream_find(const struct peers *peers, struct span name);
struct upstream *upstream_find_by_prefix(const struct peers *peers, const char *name);

/* Whether its first start is still under way. */
bool upstream_is_starting(const struct upstream *server);
size_t upstream_backlog(const struct upstream *server);
/* Tells the person something about it. */
void upstream_notice(const struct upstream *server, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sends a request, and returns its entry in `ours`. */
struct mcp_open_request *upstream_send(struct upstream *server, const struct mcp_message *request);
/* Each sends a request of the gateway's own, whose params have these members, and returns its id.
 * The second is for one whose answer does not matter, and leaves no entry. */
struct mcp_id upstream_ask(struct upstream *server, enum mcp_method method, struct span members);
struct mcp_id upstream_tell(struct upstream *server, enum mcp_method method, struct span members);

/* These move it from UPSTREAM_STARTED to UPSTREAM_READY. */
void upstream_open(struct upstream *server);
int upstream_take_opening(struct upstream *server, const struct mcp_message *response,
                          struct error *err);
void upstream_make_ready(struct upstream *server);

/* Passes on the level that a legacy client has set. A modern server gets it with each call. */
void upstream_set_log_level(struct upstream *server);
/* Pings it if it has been silent for long, and fails if it hangs. */
int upstream_check_silence(struct upstream *server, struct error *err);
void upstream_free(struct upstream *server);
