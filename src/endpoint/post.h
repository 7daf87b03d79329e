/* Reads the message that a client has posted, tells its era, and checks it against the headers. It
 * does no I/O. */
#pragma once

#include "http/head.h"
#include "mcp/write.h"
#include "remote/mirror.h"

#define SESSION_HEADER "Mcp-Session-Id"
#define REVISION_HEADER "MCP-Protocol-Version"

struct post {
    struct mcp_message message; /* lies in the body */
    bool is_modern;             /* it belongs to no session */

    /* If it is refused. */
    int status;
    struct mcp_draft refusal;
};

#define AUTO_POST AUTO(post_free)

/* Makes one line of the body, in place. Returns false if the post is refused. */
bool post_read(struct post *post, const struct http_head *head, struct buf *body);
/* Finds a request's progress token, which may be absent. Fails if a server could see another. */
int post_progress_token(const struct mcp_message *request, struct span *token, struct error *err);
/* Checks the headers that repeat parts of a modern request. post_read has done so for all but the
 * arguments, for which `mirror` has to know the tool. */
int post_check_mirrored(const struct mirror *mirror, const struct http_head *head,
                        const struct mcp_message *request, struct error *err);
void post_free(struct post *post);
