/* The last edit of a server's message: it takes out secrets and hidden tools, in one pass. */
#pragma once

#include "mcp/write.h"
#include "secret/redact.h"
#include "spec/spec.h"

/* Redacts all but the message's id and method. With `may_list_tools`, it also removes the hidden
 * tools from any list in the result, and fails if a client could find another list there. */
int redact_message(const struct spec *spec, const struct redactor *redactor, bool may_list_tools,
                   struct mcp_draft *draft, struct error *err);

/* Redacts one tool's definition, which lies in the splice's original, but for its name. */
void redact_tool_definition(const struct redactor *redactor, struct splice *splice,
                            struct span tool);
