/* A server's own elicitations. One must not pass for a question of ours, and where we ask the
 * person too, the server must not wear them out. Pure. */
#pragma once

#include "mcp/write.h"
#include "spec/spec.h"

#define SERVER_QUESTIONS_PER_CALL 8

/* Start with {.spec = ...}. */
struct server_questions {
    const struct spec *spec;
    size_t count; /* since the client's last call */
    bool client_is_modern;
};

/* Takes each request that the server is sent. */
void server_questions_hear_client(struct server_questions *questions,
                                  const struct mcp_message *request);
/* Labels the questions in any message of the server's: all of them if the spec has us ask too, and
 * else those that begin as ours do. Fails if they are too many. `asked` is the method of the
 * request that a response answers. */
int server_questions_label(struct server_questions *questions, enum mcp_method asked,
                           struct mcp_draft *draft, struct error *err);
