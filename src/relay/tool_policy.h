/* Decides which of a client's messages may reach the server, and which tools the client sees.
 * It knows nothing of the handshake, so it holds from the first line. */
#pragma once

#include "mcp/write.h"
#include "spec/spec.h"

enum decision {
    DECISION_MALFORMED,
    DECISION_TOOL_DENIED,
    DECISION_METHOD_DENIED,
    DECISION_PASS,
};

struct verdict {
    enum decision decision;
    struct error why; /* unless it passes: the rule, and what changes it */
    /* Of a tools/call. */
    char tool[MCP_NAME_MAX_BYTES + 1];
    struct span arguments;
};

/* `message` is a request or a notification from the client. */
void tool_policy_judge(const struct spec *spec, const struct mcp_message *message,
                       struct verdict *verdict);

/* Whether the request calls a tool that the rules permit only if the person agrees. The verdict
 * then names it. */
bool tool_policy_needs_consent(const struct spec *spec, const struct mcp_message *request,
                               struct verdict *verdict);

/* Whether any tool could be hidden. */
bool tool_policy_has_rules(const struct spec *spec);
/* Fails, naming the rule, if the tool is hidden. */
int tool_policy_check_tool(const struct spec *spec, const char *name, struct error *err);

/* The response to a request that was denied, in the era of that request. */
const struct mcp_message *tool_policy_write_denial(struct mcp_draft *draft,
                                                   const struct mcp_message *request,
                                                   const struct verdict *verdict);
/* The response to a tool call that was not made, as a failed result that the model sees. */
const struct mcp_message *tool_policy_write_failure(struct mcp_draft *draft,
                                                    const struct mcp_message *request,
                                                    const char *why);
