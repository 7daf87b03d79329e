/* A session of the era that opens with `initialize`. It has one client, so messages pass unchanged,
 * and all that is decided is which of that client's streams each goes on. */
#pragma once

#include "endpoint/session.h"

extern const struct session_era legacy_era;

/* Each answers the connection, now or later. */
void legacy_post(struct session *session, struct http_connection *connection,
                 const struct mcp_message *message);
void legacy_listen(struct session *session, struct http_connection *connection);

/* Whether a client may name this revision in its header. `session` is NULL before there is one. */
bool legacy_takes_revision(const struct session *session, struct span revision);
