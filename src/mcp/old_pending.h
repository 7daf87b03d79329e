/* The requests that one side has sent and the other has not answered. {0} is an empty table. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#define PENDING_MAX 65536
#define PENDING_BUCKETS 512

enum request_kind {
    REQUEST_OTHER,
    REQUEST_ROOTS,
    REQUEST_TOOL_LIST,
    REQUEST_TOOL_CALL,
    REQUEST_LISTEN, /* a subscription, which may stay open for ever */
};

struct old_call {
    const char *tool;
    /* For the relay's owner. */
    uint64_t number;
    uint64_t started_ns;
};

struct request {
    struct request *next;
    enum request_kind kind;
    struct old_call call;
    struct span id;  /* as it was written */
    struct span key; /* decoded, with its type: "1" is not 1 */
    char storage[];
};

struct pending {
    struct request *buckets[PENDING_BUCKETS];
    size_t count;
    size_t listening; /* of `count` */
};

/* `id` is one that message_parse accepted; `tool` is copied. NULL if it is in use or the table is
 * full. */
struct request *pending_add(struct pending *pending, struct span id, enum request_kind kind,
                            const char *tool, struct error *err);
/* NULL if there is none. */
const struct request *pending_find(struct pending *pending, struct span id);
/* Each removes a request and returns it, for the caller to free, or returns NULL. */
struct request *pending_take(struct pending *pending, struct span id);
/* Failing that, the one whose id is the same number written in another way. `id` is any value. */
struct request *pending_take_resembling(struct pending *pending, struct span id);
struct request *pending_take_any(struct pending *pending);
void pending_free(struct pending *pending);
