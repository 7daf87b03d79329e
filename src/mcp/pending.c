#include "mcp/pending.h"

#include <inttypes.h>
#include <stdio.h>

#define BUCKET_COUNT 512

/* Where the request with this id is linked into its bucket, or would be. */
static struct mcp_open_request **find_link(const struct mcp_pending *pending, struct span id) {
    struct mcp_open_request **link = &pending->buckets[mcp_id_hash(id) % BUCKET_COUNT];
    while (*link != NULL && !mcp_id_equal((*link)->id, id))
        link = &(*link)->same_bucket;
    return link;
}

static struct mcp_open_request *new_request(struct span id, enum mcp_method method,
                                            size_t data_size) {
    struct mcp_open_request *request = memory_alloc(1, sizeof *request + data_size + id.len);
    char *storage = (char *)request->storage;
    request->id = (struct span){memcpy(storage + data_size, id.ptr, id.len), id.len};
    request->method = method;
    request->data = data_size > 0 ? storage : NULL;
    return request;
}

struct mcp_open_request *mcp_pending_add(struct mcp_pending *pending, struct span id,
                                         enum mcp_method method, size_t data_size,
                                         struct error *err) {
    if (pending->buckets == NULL)
        pending->buckets = memory_alloc(BUCKET_COUNT, sizeof(struct mcp_open_request *));
    struct mcp_open_request **link = find_link(pending, id);
    if (*link != NULL) {
        error_format(err, "its id belongs to a request that has not been answered");
        return NULL;
    }
    if (pending->count == MCP_PENDING_MAX) {
        error_format(err, "%d requests are already waiting for an answer", MCP_PENDING_MAX);
        return NULL;
    }
    struct mcp_open_request *request = new_request(id, method, data_size);
    *link = request;
    request->older = pending->newest;
    if (pending->newest != NULL)
        pending->newest->newer = request;
    else
        pending->oldest = request;
    pending->newest = request;
    pending->count++;
    pending->listening += method == MCP_LISTEN;
    return request;
}

struct mcp_open_request *mcp_pending_find(const struct mcp_pending *pending, struct span id) {
    return pending->count > 0 ? *find_link(pending, id) : NULL;
}

struct mcp_open_request *mcp_pending_take(struct mcp_pending *pending, struct span id) {
    if (pending->count == 0)
        return NULL;
    struct mcp_open_request **link = find_link(pending, id);
    struct mcp_open_request *request = *link;
    if (request == NULL)
        return NULL;
    *link = request->same_bucket;
    if (request->older != NULL)
        request->older->newer = request->newer;
    else
        pending->oldest = request->newer;
    if (request->newer != NULL)
        request->newer->older = request->older;
    else
        pending->newest = request->older;
    pending->count--;
    pending->listening -= request->method == MCP_LISTEN;
    return request;
}

struct mcp_open_request *mcp_pending_take_resembling(struct mcp_pending *pending, struct span id) {
    struct mcp_open_request *request = mcp_pending_take(pending, id);
    int64_t number;
    if (request != NULL || !mcp_id_number(id, &number))
        return request;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "\"%" PRId64 "\"", number);
    request = mcp_pending_take(pending, json_string_inside(span_of(quoted)));
    return request != NULL ? request : mcp_pending_take(pending, span_of(quoted));
}

struct mcp_open_request *mcp_pending_take_oldest(struct mcp_pending *pending) {
    return pending->oldest != NULL ? mcp_pending_take(pending, pending->oldest->id) : NULL;
}

bool mcp_pending_awaits_answers(const struct mcp_pending *pending) {
    return pending->count > pending->listening;
}

void mcp_pending_free(struct mcp_pending *pending) {
    while (pending->oldest != NULL) {
        struct mcp_open_request *request = pending->oldest;
        pending->oldest = request->newer;
        free(request);
    }
    free(pending->buckets);
    *pending = (struct mcp_pending){0};
}
