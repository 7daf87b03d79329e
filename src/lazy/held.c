#include "lazy/held.h"

#include "base/lines.h"
#include "base/memory.h"

#define HELD_MAX_BYTES (MESSAGE_MAX_BYTES + MIB)
/* Besides its text, a message costs its parsed form, and an error if no server comes. */
#define OVERHEAD_BYTES (sizeof(struct mcp_message) + sizeof(struct error))

void held_add(struct held *held, const struct mcp_message *message) {
    struct mcp_open_request *request = NULL;
    if (message->kind == MCP_REQUEST)
        request =
            mcp_pending_add(&held->requests, message->id, message->method, sizeof(size_t), NULL);
    if (request != NULL)
        *(size_t *)request->data = held->len;
    *ARRAY_ADD(held->messages, held->len) = mcp_message_copy(message);
    held->bytes += message->line.len + OVERHEAD_BYTES;
}

bool held_is_full(const struct held *held) {
    return held->bytes > HELD_MAX_BYTES;
}

bool held_cancel(struct held *held, struct span id) {
    AUTO_FREE struct mcp_open_request *request = mcp_pending_take(&held->requests, id);
    if (request == NULL)
        return false;
    struct mcp_message **place = &held->messages[*(size_t *)request->data];
    held->bytes -= (*place)->line.len;
    free(*place);
    *place = NULL;
    return true;
}

void held_free(struct held *held) {
    for (size_t i = 0; i < held->len; i++)
        free(held->messages[i]);
    free(held->messages);
    mcp_pending_free(&held->requests);
    *held = (struct held){0};
}
