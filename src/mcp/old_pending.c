#include "mcp/old_pending.h"

#include <inttypes.h>
#include <stdio.h>

#include "mcp/old_message.h"

#define KEY_MAX_BYTES (MESSAGE_ID_MAX_BYTES + 4)

/* Decoding never lengthens a string, so the key fits. */
static struct span make_key(struct span id, char key[KEY_MAX_BYTES]) {
    if (json_type(id) != JSON_STRING)
        return span_is(id, "-0") ? span_of("0") : id;
    size_t len = 1;
    key[0] = '"';
    for (struct span rest = json_string_inside(id); rest.len > 0;)
        len += json_unescape_next(&rest, key + len);
    return (struct span){key, len};
}

/* Where the request with this key is linked in, or would be. */
static struct request **find(struct pending *pending, struct span key) {
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < key.len; i++)
        hash = (hash ^ (unsigned char)key.ptr[i]) * 16777619U;
    struct request **link = &pending->buckets[hash % PENDING_BUCKETS];
    while (*link != NULL && !span_equals((*link)->key, key))
        link = &(*link)->next;
    return link;
}

struct request *pending_add(struct pending *pending, struct span id, enum request_kind kind,
                            const char *tool, struct error *err) {
    size_t tool_size = strlen(tool) + 1;
    char storage[KEY_MAX_BYTES];
    struct span key = make_key(id, storage);
    struct request **link = find(pending, key);
    struct request *request = NULL;
    if (*link != NULL)
        error_format(err, "its id belongs to a request that has not been answered");
    else if (pending->count == PENDING_MAX)
        error_format(err, "%d requests are already waiting for an answer", PENDING_MAX);
    else if ((request = malloc(sizeof *request + id.len + key.len + tool_size)) == NULL)
        error_format(err, "out of memory");
    if (request == NULL)
        return NULL;
    *request = (struct request){.kind = kind,
                                .id = {request->storage, id.len},
                                .key = {request->storage + id.len, key.len}};
    memcpy(request->storage, id.ptr, id.len);
    memcpy(request->storage + id.len, key.ptr, key.len);
    request->call.tool = memcpy(request->storage + id.len + key.len, tool, tool_size);
    pending->count++;
    pending->listening += kind == REQUEST_LISTEN;
    return *link = request;
}

static struct request *unlink_request(struct pending *pending, struct request **link) {
    struct request *request = *link;
    if (request != NULL) {
        *link = request->next;
        pending->count--;
        pending->listening -= request->kind == REQUEST_LISTEN;
    }
    return request;
}

const struct request *pending_find(struct pending *pending, struct span id) {
    char storage[KEY_MAX_BYTES];
    if (id.len == 0 || id.len > MESSAGE_ID_MAX_BYTES)
        return NULL;
    return *find(pending, make_key(id, storage));
}

struct request *pending_take(struct pending *pending, struct span id) {
    const struct request *request = pending_find(pending, id);
    return request != NULL ? unlink_request(pending, find(pending, request->key)) : NULL;
}

struct request *pending_take_resembling(struct pending *pending, struct span id) {
    struct request *request = pending_take(pending, id);
    int64_t number;
    if (request != NULL || !message_id_number(id, &number))
        return request;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "\"%" PRId64 "\"", number);
    request = pending_take(pending, json_string_inside(span_of(quoted)));
    return request != NULL ? request : pending_take(pending, span_of(quoted));
}

struct request *pending_take_any(struct pending *pending) {
    for (size_t i = 0; pending->count > 0 && i < PENDING_BUCKETS; i++)
        if (pending->buckets[i] != NULL)
            return unlink_request(pending, &pending->buckets[i]);
    return NULL;
}

void pending_free(struct pending *pending) {
    for (struct request *request; (request = pending_take_any(pending)) != NULL;)
        free(request);
}
