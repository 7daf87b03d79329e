/* A server's answer: how a tool call ended, and what is added to a failure. */
#pragma once

#include "base/splice.h"
#include "mcp/message.h"

#define OUTCOME_SERVER_LABEL "the server says: "

/* "ok", "error" (the tool's own), "failed" (JSON-RPC's), "input_required" or "task". */
const char *outcome_of(const struct message *response);
bool outcome_is_failure(const char *outcome);

/* Adds a text to a failed call's content or error message. The splice's original is the response.
 */
void outcome_add_note(struct splice *splice, struct span note);

/* Puts OUTCOME_SERVER_LABEL before each text that begins as our errors do. `response` is an error
 * or a failed result, and lies in the splice's original. */
void outcome_label_lookalikes(struct splice *splice, const struct message *response);
