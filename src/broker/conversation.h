/* The HTTP of one brokered connection, in the clear: a request and its reply at a time, each parsed
 * and written anew, with bodies passed on as they come. It does no I/O. */
#pragma once

#include "base/queue.h"
#include "broker/credential.h"
#include "broker/websocket.h"
#include "http/parser.h"

#define ONLY_HTTP2 "the client speaks only HTTP/2, which cannot be brokered; " NO_BROKER_FIX
#define NO_BROKER_FIX "to leave its connections alone, add --no-broker and drop any --allow-request"

/* A request, as it may be logged. */
struct broker_request {
    const struct broker_route *route;
    struct span method;
    struct span path;        /* without its query's values */
    const struct swap *swap; /* has the keys that it carries; NULL if it is refused */
    const char *refusal;     /* or NULL */
};

/* None of these may free the conversation. */
struct broker_events {
    /* Comes before the request is sent. If it returns -1, the request is refused. */
    int (*request)(void *context, const struct broker_request *request, struct error *err);
    void (*trouble)(void *context, bool is_refusal, const char *text);
    /* The origin has refused a request that had this key's placeholder, but not in its place. */
    void (*misplaced)(void *context, struct key *key);
    /* The origin has answered 401 to this key's present value. */
    void (*rejected)(void *context, struct key *key);
};

enum conversation_state {
    CONVERSATION_OPEN,
    CONVERSATION_ENDED,  /* the box gets what has been written, and then the end of the stream */
    CONVERSATION_BROKEN, /* a reply is cut short, and has to look so */
};

struct conversation {
    /* The owner sets these, and then calls conversation_begin. */
    struct keys *keys;
    struct broker_route route;
    const struct broker_events *events;
    void *context;

    /* The owner reads these, and empties the buffers. */
    enum conversation_state state;
    struct buf to_box;
    struct buf to_origin;
    struct queue waiting; /* the box's bytes that cannot be dealt with yet; the owner bounds it */
    bool has_requests;

    bool is_origin_ready;
    struct error origin_failure;
    struct http_parser request;
    struct http_parser reply;
    struct swap swap;
    bool is_masked;
    struct mask_stream body;
    struct websocket websocket;
    struct turn {
        struct key *stray; /* whose placeholder is sent as it is */
        bool is_request_whole;
        bool awaits_reply;
        bool has_reply_begun;
        bool is_reply_chunked;
        bool wants_websocket;
        bool is_client_old;
        bool closes;
    } turn;
    bool is_websocket;
};

void conversation_begin(struct conversation *conversation);
/* Until one of these two is called, requests wait. After the second, the next is answered with the
 * failure. */
void conversation_origin_ready(struct conversation *conversation);
void conversation_origin_failed(struct conversation *conversation, const struct error *why);

/* With no bytes, it goes on with requests that waited for a key's renewal. */
void conversation_from_box(struct conversation *conversation, struct span bytes);
void conversation_from_origin(struct conversation *conversation, struct span bytes);
void conversation_origin_ended(struct conversation *conversation);
/* Ends it without an answer, and says why. */
void conversation_give_up(struct conversation *conversation, const char *why);
void conversation_free(struct conversation *conversation);
