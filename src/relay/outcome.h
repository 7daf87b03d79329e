/* The answer to a tool call. */
#pragma once

#include "relay/message.h"
#include "relay/splice.h"

/* "ok", "error" (the tool's own), "failed" (JSON-RPC's), "input_required" or "task". */
const char *outcome_of(const struct message *response);
bool outcome_is_failure(const char *outcome);

/* Adds a text to a failed call's content or error message. The splice's original is the response.
 */
void outcome_add_note(struct splice *splice, struct span note);
