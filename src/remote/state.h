/* What the parts of a remote share. Handlers only change this state and call state_changed; it is
 * remote.c that then starts and frees things. */
#pragma once

#include "mcp/paging.h"
#include "mcp/reader.h"
#include "remote/mirror.h"
#include "remote/options.h"
#include "remote/session.h"
#include "remote/sse.h"
#include "remote/transfer.h"

#define TYPE_JSON "application/json"
#define TYPE_EVENTS "text/event-stream"

/* One HTTP request after another, for the same purpose. */
struct attempts {
    struct transfer *transfer; /* NULL between two */
    struct buf token;          /* that it was sent with */
    unsigned session;          /* the number of the session that it was sent in */
    struct sse events;
    int64_t started_at;
    int64_t due_at;    /* the next is not made before this */
    unsigned failures; /* in a row */
    unsigned redirects;
    bool was_refused; /* for its token */
};

enum exchange_state {
    EXCHANGE_WAITING, /* to be sent, or to be resumed */
    EXCHANGE_ACTIVE,
    EXCHANGE_ACCEPTED, /* with the older transport, its answer comes on the listener's stream */
    EXCHANGE_DONE,
};

/* A message on its way to the server and, for a request, the wait for its answer. */
struct exchange {
    struct remote *remote;
    struct exchange *next;
    struct mcp_message *message;
    enum exchange_state state;
    bool is_own; /* the client did not send it, and does not hear its answer */
    bool is_modern;
    struct attempts attempts;
    struct buf body; /* of a response that is no event stream */

    bool is_resuming;
    int refused_with;  /* for an `initialize`, the status that made us try the older transport */
    unsigned renewals; /* of the session, that it has waited for */
    bool has_relisted;
    bool is_acknowledged;     /* for a subscriptions/listen */
    struct mcp_paging paging; /* for a tools/list of our own */
};

/* The GET stream, on which a legacy server speaks unasked. */
struct listener {
    struct attempts attempts;
    bool has_worked; /* in this session */
    bool is_off;     /* for this session */
    bool is_waiting_for_login;
    struct url endpoint; /* with the older transport, where to POST; {0} until the server says */
};

enum transport {
    TRANSPORT_STREAMABLE,
    TRANSPORT_TRYING_SSE,
    TRANSPORT_SSE,
};

struct remote {
    struct remote_options options; /* its `url` and `headers` are not kept */
    struct buf given_url;
    struct url url; /* that, or where it has redirected to */
    struct buf headers;
    struct buf token; /* the newest that `auth` gave */
    struct transfers *transfers;
    uv_timer_t timer;
    uv_timer_cb advance;
    int64_t awake_at; /* by the wall clock, when we were last seen to run */

    enum transport transport;
    struct exchange *exchanges; /* in the order in which they are to be sent */
    struct exchange *last;
    size_t backlog;
    struct session session;
    int64_t renewed_at;
    struct listener listener;
    struct mirror mirror;
    struct mcp_reader reader;
    char own_id_prefix[32];
    uint64_t own_count;
    bool is_closing;
};

/* Has remote.c look at the state again, on the loop's next turn. */
void state_changed(struct remote *remote);

/* Copies the message into a new exchange, which is not in the list yet. */
struct exchange *state_new_exchange(struct remote *remote, const struct mcp_message *message);
/* Puts a message of our own at the head of the list. `params` is a JSON object, or absent. */
struct exchange *state_add_own(struct remote *remote, enum mcp_method method, struct span params);
/* The unfinished request with this id, or NULL. */
struct exchange *state_find_request(const struct remote *remote, struct span id);

/* Ends an exchange whose work is done, or is no longer wanted. */
void state_finish(struct exchange *exchange);
/* Has it sent again, from the start. */
void state_send_again(struct exchange *exchange);
/* Ends an exchange, and tells whoever waits for it. */
void state_fail(struct exchange *exchange, const struct error *why);
void state_fail_all(struct remote *remote, enum exchange_state state, const struct error *why);

/* The server has forgotten the session with this number. */
void state_lose_session(struct remote *remote, unsigned number);
void state_warn(struct remote *remote, const char *format, ...) PRINTF_LIKE(2, 3);
