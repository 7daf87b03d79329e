/* Decides which of a client's messages may reach the server, and which tools the client sees.
 * Pure. It knows nothing of the handshake, so it holds from the first line. */
#pragma once

#include "mcp/message.h"
#include "secret/redact.h"
#include "spec/spec.h"

enum decision {
    DECISION_PASS,
    DECISION_TOOL_CALL, /* passes, once it has been recorded */
    DECISION_MALFORMED,
    DECISION_TOOL_DENIED,
    DECISION_METHOD_DENIED,
};

struct verdict {
    enum decision ruling;
    char tool[MESSAGE_NAME_MAX_BYTES + 1];
    struct span arguments;
    struct error why; /* the rule, and what changes it */
};

/* `message` is a request or a notification from the client. */
void tool_policy_judge(const struct spec *spec, const struct message *message,
                       struct verdict *verdict);

/* Fails, naming the rule, if the tool is hidden. */
int tool_policy_check_tool(const struct spec *spec, const char *name, struct error *err);

/* Whether a client, however lenient, could find a list of tools in this result. */
bool tool_policy_lists_tools(struct span result);
/* Masks a server's message, which lies in the splice's original, but for its id and its method.
 * With `filters_tools`, it removes the hidden tools from the result, and fails if a client could
 * find another list there. */
int tool_policy_redact_message(const struct spec *spec, const struct redactor *redactor,
                               struct splice *splice, const struct message *message,
                               bool filters_tools, struct error *err);
/* Masks one tool's definition but for its name. */
void tool_policy_redact_tool(const struct redactor *redactor, struct splice *splice,
                             struct span tool);

/* Appends the response to a request that was denied, in the era of that request. */
void tool_policy_put_denial(struct buf *out, const struct message *request,
                            const struct verdict *verdict);
/* Appends the response to a tool call that was not made, as a failed result that the model sees. */
void tool_policy_put_failure(struct buf *out, const struct message *request, const char *why);
