/* The sessionless era. All of one caller's requests go to one child, and may come from several
 * clients that chose the same ids. So each request gets a number of ours, as its id and its
 * progress token, and a message of the child's goes only to the request that it names. */
#pragma once

#include "endpoint/session.h"

extern const struct session_era modern_era;

/* Answers the connection, now or later. */
void modern_post(struct session *session, struct http_connection *connection,
                 const struct mcp_message *request);
