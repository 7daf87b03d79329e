/* What the parts of the gateway share. Only they include it. */
#pragma once

#include "base/json_build.h"
#include "base/lines.h"
#include "base/splice.h"
#include "gateway/gateway.h"
#include "gateway/listing.h"
#include "mcp/message.h"
#include "mcp/pending.h"
#include "spec/spec.h"

#define MODERN_VERSION "2026-07-28"
#define NEWEST_LEGACY_VERSION "2025-11-25"
#define OWN_INFO "{\"name\":\"mcp-box\",\"version\":\"" MCP_BOX_VERSION "\"}"
#define NOT_CACHEABLE "\"ttlMs\":0,\"cacheScope\":\"private\","

/* Bounds on what one member, stuck or hostile, can make us hold. */
#define CALLS_MAX 8192
#define QUESTIONS_MAX 64
#define INTERESTS_MAX 1024
#define MENTIONS_MAX 256
#define LISTENERS_MAX 64
#define UNREAD_MAX_BYTES MESSAGE_MAX_BYTES

/* A JSON id or progress token, as it was written. Empty if there is none. */
struct token {
    char text[MESSAGE_ID_MAX_BYTES + 1];
};

/* A request of the client's, from its arrival to its answer. */
struct call {
    const struct route *route;
    struct request *asked; /* in the gateway's `pending`; NULL while it is parked */
    struct member *member; /* NULL until it is known, and for what we answer ourselves */
    bool is_modern;
    bool is_qualified; /* it named a resource in a form that holds its server's name */
    bool is_bare;      /* it named a tool as its server does, with no prefix */
    bool is_urgent;    /* it needs nothing that its route would wait for */
    int log_rank;      /* of the lowest level that a modern client asked for; 0 for none */
    struct token progress;
    int64_t id;       /* towards the member */
    int64_t first_id; /* its progress token there, which outlasts a repeat */
    /* While it is held, its params. Once sent, the members to repeat it with, if it may be. */
    struct buf params;
    struct buf answers; /* to a modern member's questions so far, as members */
    struct buf state;   /* a modern member's requestState */
    int rounds;
    int64_t arrived_at;
    int64_t parked_at;
    struct buf outcome; /* a legacy member's response that came while it was parked */
};

struct calls {
    struct call **items;
    size_t len;
    size_t cap;
    size_t bytes; /* of the params of those that are held */
};

/* What a member asks of the client: roots, sampling or elicitation. */
struct question {
    int64_t id;          /* towards the client; 0 for a free slot */
    struct token theirs; /* a legacy member's id, or a modern one's key */
    struct token progress;
    struct call *call; /* that waits for the answer, or that carried it to a modern client */
    struct buf text;   /* until a call can carry it */
};

/* A subscription to a resource. */
struct interest {
    const struct request *listener; /* NULL for a legacy client's */
    char *uri;                      /* as the member knows it */
    char *shown;                    /* as the client does */
};

/* A modern client's subscriptions/listen. */
struct listener {
    struct request *asked; /* NULL for a free slot */
    bool wants[LIST_KINDS];
};

struct list {
    struct listing known;
    struct listing incoming;
    int64_t id; /* of the request for the next page; 0 while none is open */
    int64_t since;
    int pages;
    bool is_known;
    bool is_stale; /* it changed while it was being fetched */
    bool has_warned;
};

enum member_state {
    MEMBER_DOWN,
    MEMBER_STARTED,  /* waits to learn the client's capabilities */
    MEMBER_GREETING, /* waits for its answer to the handshake */
    MEMBER_GREETED,  /* waits for the client to finish its own */
    MEMBER_READY,
    MEMBER_STOPPING,
};

struct member {
    struct gateway *gateway;
    size_t index;
    char name[NAME_MAX_BYTES + 1];
    enum member_state state;
    struct lines lines;
    bool is_modern;
    int64_t greeting_id;
    int64_t listen_id;
    bool has[LIST_KINDS];
    bool has_logging;
    bool has_completions;
    bool has_subscriptions;
    bool has_app; /* one of its tools has named a page, which the client may still be showing */
    struct buf instructions;
    struct list lists[LIST_KINDS];

    struct calls held;
    struct calls open;
    struct question questions[QUESTIONS_MAX];
    size_t question_slots;      /* that have ever been used */
    struct interest *interests; /* room for INTERESTS_MAX, from the first */
    size_t interest_count;
    uint64_t mentions[MENTIONS_MAX]; /* hashes of the unlisted URIs that it last handed out */
    size_t mention_count;

    bool owes_a_sign; /* of life, since `silent_since` */
    bool was_pinged;
    int64_t silent_since;
    int64_t ready_since;
    int failures; /* in a row */
    int64_t retry_at;
    struct error why; /* it last failed */
};

struct gateway {
    const struct gateway_hooks *hooks;
    void *context;
    struct gateway_waits waits;
    size_t name_limit;
    int64_t now;
    int64_t last_id;
    bool input_ended;
    bool is_closed;

    struct lines lines;
    struct pending pending;
    struct calls held; /* that have no member, or none yet */
    struct listener listeners[LISTENERS_MAX];

    /* The client, from its first request. */
    bool is_met;
    int64_t met_at;
    bool is_legacy;
    bool is_initialized;
    const char *version; /* the legacy revision to offer the members */
    struct buf capabilities;
    struct buf client_info;
    int log_rank;
    bool is_up_to_date[LIST_KINDS]; /* it has had the list, and no notice of a change since */

    size_t member_count;
    struct member members[];
};

/* How one method is served. */
struct route {
    const char *method;
    enum era {
        ERA_BOTH,
        ERA_LEGACY,
        ERA_MODERN,
    } era;
    enum list_kind list;
    bool may_ask; /* it can be answered with input_required */
    /* Each may be NULL. `is_due` says whether `aim` and `perform` can go ahead. `aim` picks the
     * member, and `perform` then waits for that too. It disposes of the call. */
    void (*begin)(struct gateway *gateway, struct call *call, struct span params);
    bool (*is_due)(const struct gateway *gateway, const struct call *call);
    int (*aim)(struct gateway *gateway, struct call *call, struct span params, struct error *err);
    void (*perform)(struct gateway *gateway, struct call *call, struct span params);
};

/* send.c: messages out. `members` are those of params or of a result, as object.h writes them. */
void send_notice(const struct gateway *gateway, const char *format, ...) PRINTF_LIKE(2, 3);
void send_error(const struct gateway *gateway, size_t peer, struct span id, enum rpc_code code,
                const char *text);
/* `name` is "result" or "error", and `value` is JSON text. */
void send_response(const struct gateway *gateway, size_t peer, struct span id, const char *name,
                   struct span value);
/* A notification if `id` is 0. Fails only for want of memory. */
int send_call(const struct gateway *gateway, size_t peer, int64_t id, const char *method,
              const struct buf *members);
void send_cancellation(const struct gateway *gateway, size_t peer, int64_t id, struct span reason);
/* Passes a progress notification on under another token. */
void send_progress(const struct gateway *gateway, size_t peer, const struct message *message,
                   const struct token *token);
/* Leaves it empty unless `value` is a short string or a number. */
struct token token_of(struct span value);

/* envelope.c: what the modern era puts in every request. */
int envelope_log_rank(struct span level); /* from 1 for "debug"; 0 for what is no level */
const char *envelope_log_level(int rank);
/* Appends the client's capabilities as an object, less those that are not routed. */
void envelope_put_capabilities(struct buf *out, struct span capabilities);
/* Appends the _meta of a request to this member, if it needs one. `meta` is the client's, and
 * `call` is NULL for a request of our own. */
void envelope_put(struct buf *out, const struct member *member, const struct call *call,
                  struct span meta);

/* member.c: a member's life. */
struct member *member_find(struct gateway *gateway, struct span name);
/* The member whose prefix the name has; NULL if none. */
struct member *member_find_by_prefix(struct gateway *gateway, const char *name);
void member_tend(struct member *member);
void member_take(struct member *member, const struct message *message);
void member_fail(struct member *member, const char *why);
void member_ended(struct member *member, const char *why);
/* Sends a request of our own, and returns its id. `members` may be NULL. */
int64_t member_ask(struct member *member, const char *method, const struct buf *members);
void member_expect_answer(struct member *member);
void member_set_log_level(struct member *member);
bool member_is_starting(const struct member *member); /* for the first time */
bool member_takes_calls(const struct member *member);
/* Fails if it is down and will be for a while. */
int member_check(const struct member *member, struct error *err);
void member_free(struct member *member);

/* lists.c: fetching the members' lists, and merging them. */
void lists_fetch(struct member *member, enum list_kind kind);
bool lists_take_response(struct member *member, int64_t id, const struct message *message);
bool lists_take_notification(struct member *member, const char *method);
void lists_abandon(struct member *member);
bool lists_is_awaited(const struct member *member, enum list_kind kind);
/* Whether every member has given this list once, or has had its time for that. */
bool lists_are_known(const struct gateway *gateway, enum list_kind kind);
void lists_begin(struct gateway *gateway, struct call *call, struct span params);
bool lists_are_due(const struct gateway *gateway, const struct call *call);
void lists_answer(struct gateway *gateway, struct call *call, struct span params);

/* uris.c: whose a resource is. `uri` is a JSON string. */
/* Appends it as the client is to see it: as it is if that leads back to this member alone. */
void uris_put(struct buf *out, struct member *member, struct span uri, bool must_qualify);
/* The same for an item of a list, and for the page that a tool names. A client keeps pages by their
 * URIs, so theirs always hold the member's name. */
void uris_put_listed(struct buf *out, struct member *member, struct span uri);
void uris_put_view(struct buf *out, struct member *member, struct span uri);
/* Appends a member of a result, with uris_put applied to the resources in it. */
void uris_put_member(struct buf *out, const struct call *call, struct span key, struct span value);
/* The member that a client's URI leads to; NULL on failure. Appends the URI as that knows it. */
struct member *uris_resolve(struct gateway *gateway, struct span uri, struct buf *theirs,
                            struct error *err);
/* Appends the URI as the member knows it, and tells whether it was qualified. */
bool uris_strip(struct span uri, struct buf *theirs);
bool uris_are_due(const struct gateway *gateway, const struct call *call);

/* apps.c: MCP Apps, the pages that a client shows for a tool. */
void apps_note_tools(struct member *member);
/* Makes the pages that a `_meta` in the splice's original names this member's. */
void apps_qualify_views(struct splice *splice, struct member *member, struct span meta);
/* Appends a tool's `_meta` as a member, if it needs one. */
void apps_put_tool_meta(struct buf *out, struct member *member, struct span tool);
/* Whether a tool is to be listed a second time, for its app; and that item's `_meta`. */
bool apps_lists_bare(struct member *member, struct span tool);
#define APPS_BARE_META "\"_meta\":{\"ui\":{\"visibility\":[\"app\"]}},"
/* The one member whose app may call a tool by this bare name; NULL on failure. */
struct member *apps_find_owner(struct gateway *gateway, const char *name, struct error *err);

/* calls.c: the client's requests. Each function that answers a call also frees it. */
void calls_admit(struct gateway *gateway, struct call *call, struct span params);
void calls_release(struct gateway *gateway);
/* Sends it to its member with `target`, one member of the params, in place of `key`. */
void calls_forward(struct call *call, struct span params, const char *key,
                   const struct buf *target);
void calls_repeat(struct call *call);
void calls_take_response(struct call *call, const struct message *message);
void calls_answer(struct gateway *gateway, struct call *call, const struct buf *members);
void calls_fail(struct gateway *gateway, struct call *call, enum rpc_code code, const char *why);
void calls_fail_all(struct gateway *gateway, struct calls *calls, const char *why);
void calls_cancel(struct gateway *gateway, struct span params);
void calls_drop(struct gateway *gateway, struct call *call);
struct call *calls_find(const struct member *member, int64_t id);
void calls_take_progress(const struct member *member, const struct message *message);
void calls_take_log(const struct member *member, const struct message *message);

/* questions.c: what members ask of the client. */
void questions_take_request(struct member *member, const struct message *message);
void questions_take_input_required(struct call *call, struct span result);
void questions_take_cancellation(struct member *member, struct span params);
void questions_take_answer(struct gateway *gateway, const struct message *message);
void questions_take_progress(struct gateway *gateway, const struct message *message);
/* A modern client is back with answers for a legacy member. Disposes of the call. */
void questions_resume(struct call *call, struct span params);
void questions_tend(struct member *member);
bool questions_are_open(const struct member *member);
/* Withdraws those tied to the call, or all if it is NULL. */
void questions_withdraw(struct member *member, const struct call *call);

/* subscriptions.c: notices of change. */
void subscriptions_listen(struct gateway *gateway, struct call *call, struct span params);
void subscriptions_add(struct gateway *gateway, struct call *call, struct span params);
void subscriptions_remove(struct gateway *gateway, struct call *call, struct span params);
void subscriptions_end(struct gateway *gateway, const struct request *asked);
void subscriptions_restore(struct member *member);
void subscriptions_announce(struct gateway *gateway, enum list_kind kind);
void subscriptions_take_update(struct member *member, struct span params);
void subscriptions_free(struct member *member);

/* routes.c: messages from the client. */
void routes_take(struct gateway *gateway, const struct message *message);
