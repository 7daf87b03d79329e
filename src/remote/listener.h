/* Keeps open the GET stream on which a legacy server speaks unasked. With the older SSE transport,
 * that stream carries every answer too, and a session lasts as long as it does. */
#pragma once

#include "remote/state.h"

/* Whether it wants to connect, now or at its `due_at`. */
bool listener_is_wanted(const struct remote *remote);
void listener_start(struct remote *remote);
/* Drops a stream that belongs to an earlier session, or that has taken too long to begin. */
void listener_check(struct remote *remote);
/* Drops its connection and makes another, if it can go on where it was. */
void listener_reconnect(struct remote *remote);
void listener_free(struct listener *listener);
