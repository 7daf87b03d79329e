/* A question for the person: its wording as an elicitation, and how it can end. Pure. */
#pragma once

#include "mcp/strict.h"
#include "spec/decisions.h"

struct question {
    enum subject subject;
    char name[HOST_NAME_BYTES + MCP_NAME_MAX_BYTES]; /* a tool's, or a host's rule */
};

enum reply {
    REPLY_PENDING,
    REPLY_ONCE,
    REPLY_ALWAYS,
    REPLY_NEVER,
    REPLY_DECLINED,   /* the form was refused or closed, or came back with none of the three */
    REPLY_UNANSWERED, /* in time */
    REPLY_WITHDRAWN,  /* the call was cancelled, or the client or the server has gone */
    REPLY_CANNOT_ASK,
    REPLY_TOO_MANY,
};

/* Whether a client with these capabilities shows forms. */
bool question_can_be_shown(struct span capabilities);
/* Appends the members of the params of elicitation/create. `arguments` are a tool call's. */
void question_put_params(struct buf *out, const char *server, const struct question *question,
                         struct span arguments);

/* Reads the result of an elicitation. */
enum reply reply_read(struct span result);
bool reply_allows(enum reply reply);
/* Its word in the audit log. */
const char *reply_name(enum reply reply);
/* Appends why the host or tool is refused, and the command that allows it. */
void reply_put_refusal(struct buf *out, const struct spec *spec, const struct question *question,
                       enum reply reply);
