/* How a tool call ended, and the notes that we add to its answer. */
#pragma once

#include "mcp/write.h"

enum call_outcome {
    OUTCOME_OK,
    OUTCOME_TOOL_ERROR, /* a result with isError */
    OUTCOME_FAILED,     /* a JSON-RPC error, or an answer that had to be refused */
    OUTCOME_INPUT_REQUIRED,
    OUTCOME_TASK, /* the work goes on after the answer */
    OUTCOME_CANCELLED,
    OUTCOME_UNANSWERED, /* the server ended first */
};

enum call_outcome outcome_of(const struct mcp_message *response);
bool outcome_is_failure(enum call_outcome outcome);
/* Its word in the audit log. */
const char *outcome_name(enum call_outcome outcome);

/* Adds a text to the answer's content, or to its error's message. False if the note is empty, or
 * the answer has neither. */
bool outcome_add_note(struct mcp_draft *answer, struct span note);
