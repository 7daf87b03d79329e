/* One brokered connection, between the box's bytes and the origin's. If the box speaks TLS, that
 * ends here, and the origin is spoken to over TLS of our own. It does no I/O: after each call, the
 * owner sends what broker_session_take_output gives. */
#pragma once

#include "broker/broker.h"
#include "broker/conversation.h"

struct broker_session;

/* The session finds out the route's `is_tls` itself. */
struct broker_session *broker_session_open(struct broker *broker, const struct broker_route *route,
                                           const struct broker_events *events, void *context);
/* With no bytes, it goes on with requests that waited for a key's renewal. */
void broker_session_from_box(struct broker_session *session, struct span bytes);
void broker_session_from_origin(struct broker_session *session, struct span bytes);
void broker_session_box_ended(struct broker_session *session);
void broker_session_origin_ended(struct broker_session *session);

/* Appends what is to be sent each way, and returns whether more can follow. `to_origin` may then
 * hold a key. */
enum conversation_state broker_session_take_output(struct broker_session *session,
                                                   struct buf *to_box, struct buf *to_origin);
/* Whether some of the box's bytes wait here. Take no more than a window from the box while so. */
bool broker_session_is_behind(const struct broker_session *session);
/* Takes NULL. */
void broker_session_free(struct broker_session *session);
