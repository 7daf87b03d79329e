/* A legacy conversation with a remote server, and what has to be said again to renew it. Pure. */
#pragma once

#include "mcp/message.h"

enum session_state {
    SESSION_NONE,    /* none has been opened, as in the modern era */
    SESSION_OPENING, /* up to the delivery of notifications/initialized */
    SESSION_OPEN,
    SESSION_LOST, /* the server has forgotten it */
};

/* {0} is no session. */
struct session {
    enum session_state state;
    unsigned number;     /* counts the sessions, so that news of an old one can be told apart */
    struct buf id;       /* may be empty */
    struct buf revision; /* that the server chose */
    bool announces[MCP_LIST_COUNT]; /* the server has promised to tell of changes to these */

    struct mcp_message *opening; /* the client's `initialize`, once one has succeeded */
    /* The client's log level and subscriptions, as the requests that set them. */
    struct mcp_message **settings;
    size_t setting_count;
};

/* An `initialize` is about to be sent. */
void session_begin(struct session *session);
/* Takes the value of Mcp-Session-Id. False if it is no proper one. */
bool session_take_id(struct session *session, struct span id);
/* Takes a request of the client's that has succeeded. */
void session_note(struct session *session, const struct mcp_message *request);
/* Takes the result of an `initialize`. */
void session_take_greeting(struct session *session, struct span result);
bool session_has_subscriptions(const struct session *session);
/* Appends the headers that every later request has. */
void session_put_headers(const struct session *session, struct buf *headers);
void session_free(struct session *session);
