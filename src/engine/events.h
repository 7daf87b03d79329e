/* Requests whose reply is a stream of JSON lines: build, pull, load and the event log. */
#pragma once

#include "engine/engine.h"

/* The event is borrowed. */
typedef void (*event_handler)(void *context, const cJSON *event);

/* Makes the call and hands over each event. A failure that the engine reports in the stream,
 * behind a status of 200, is an error like any other. */
int events_follow(const struct engine *engine, struct engine_call *call, const struct buf *path,
                  event_handler handler, void *context, struct error *err);
