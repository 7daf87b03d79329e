/* A small MCP client for our own verbs. Its server is a child process that runs the box exactly as
 * `run` would, so every rule applies to it. */
#pragma once

#include <sys/types.h>

#include "base/lines.h"
#include "base/queue.h"
#include "spec/spec.h"

struct box_client {
    pid_t child;
    int fd;
    /* The caller may set these three before box_client_open. */
    const char
        *capabilities; /* a JSON object; NULL for none. Every request of theirs is declined */
    int limit_s;       /* for each answer; 0 for the usual limit */
    bool is_modern;
    struct buf greeting; /* the result of the handshake */
    bool was_refused;    /* the server answered with an error */
    bool box_failed;
    int last_id;
    struct queue received;
    size_t taken; /* of `received`, by `lines` */
    struct lines lines;
};

#define AUTO_BOX_CLIENT AUTO(box_client_close)

/* Starts the box and shakes hands. Call it before any thread or engine call. Start with {0}.
 * In the child, it exits instead of returning. */
int box_client_open(struct box_client *client, const struct spec *spec, struct error *err);

/* `members` are those of the params object, without braces. *result is borrowed until the next
 * call. */
int box_client_request(struct box_client *client, const char *method, struct span members,
                       struct span *result, struct error *err);

/* Appends every page of tools as one JSON array. */
int box_client_list_tools(struct box_client *client, struct buf *tools, struct error *err);

/* After a failure: closes the client, and tells whether the child has already said what went wrong.
 */
bool box_client_explained(struct box_client *client);
/* Waits for the box to end. */
void box_client_close(struct box_client *client);
