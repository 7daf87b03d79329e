/* Makes messages. What is written is already in parsed form, so nothing reads it again.
 *
 *     AUTO_DRAFT struct mcp_draft draft = {0};
 *     buf_add_str(mcp_begin_result(&draft, request->id), "\"tools\":[],");
 *     mcp_send(client, mcp_end(&draft));
 */
#pragma once

#include "base/json_build.h"
#include "base/splice.h"
#include "mcp/message.h"

/* A message and the memory that it lies in. Beginning or writing another replaces it, so no
 * argument may lie in the draft. */
struct mcp_draft {
    struct mcp_message message;
    struct buf text;

    /* While it is being written. The body is the params, the result or the error. */
    size_t id_len;
    size_t body_at;
    struct span *body;
};

#define AUTO_DRAFT AUTO(mcp_draft_free)
void mcp_draft_free(struct mcp_draft *draft);

/* Each returns the buffer to append the members of the params or the result to. A comma after the
 * last member is allowed, and params with no members are left out. */
struct buf *mcp_begin_request(struct mcp_draft *draft, int64_t id, enum mcp_method method);
struct buf *mcp_begin_notification(struct mcp_draft *draft, enum mcp_method method);
struct buf *mcp_begin_result(struct mcp_draft *draft, struct span id);
/* The same for an error. MCP allows no null id, so an absent one is left out. */
struct buf *mcp_begin_error(struct mcp_draft *draft, struct span id);
/* A text that has passed BUF_MAX_BYTES yields an unreadable message with an empty line. Where a
 * peer decides the size, look at `text.failed` first, and write an error instead. */
const struct mcp_message *mcp_end(struct mcp_draft *draft);

/* A response whose result, or error, is the given JSON. */
const struct mcp_message *mcp_write_result(struct mcp_draft *draft, struct span id,
                                           struct span result);
const struct mcp_message *mcp_write_error(struct mcp_draft *draft, struct span id,
                                          struct span error);

/* Edits a message: start with {.message = *original}, and cut a splice whose original is the
 * draft's line. If the splice has changed anything, the draft takes over its text and parses that;
 * otherwise this costs nothing. After a failure the draft is as it was. */
int mcp_apply_edit(struct mcp_draft *draft, struct splice *splice, struct error *err);
