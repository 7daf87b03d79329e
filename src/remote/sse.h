/* Reads a text/event-stream, as the HTML standard defines it, from pieces of any size. Pure. */
#pragma once

#include "base/buf.h"

/* Start with {.max_bytes = ...}. */
struct sse {
    size_t max_bytes; /* of an event's data */

    /* The owner reads these. The first two are those of the event that sse_next has returned. */
    struct buf type; /* empty for the default, which is "message" */
    struct buf data; /* the owner may change it */
    struct buf last_id;
    int64_t retry_ms; /* 0 unless the server has named one */

    struct buf line;
    struct buf next_id;
    bool has_next_id;
    bool has_event;
    bool has_read_a_line;
    bool follows_cr;
};

enum sse_result {
    SSE_NEEDS_MORE, /* the input is used up */
    SSE_EVENT,
    SSE_TOO_LONG, /* the stream cannot be read any further */
};

/* Takes bytes off `input` up to the end of the next event that has data. */
enum sse_result sse_next(struct sse *sse, struct span *input);
bool sse_is_type(const struct sse *sse, const char *type);
/* For a new connection: drops an unfinished event, and keeps `last_id` and `retry_ms`. */
void sse_restart(struct sse *sse);
/* The reader can be used again, as a new one. */
void sse_free(struct sse *sse);
