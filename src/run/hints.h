/* Hints: what to change when a failure's own words show that the box is its cause. They are looked
 * for in the answers to failed calls, in a server's stderr, and in a failed command's. */
#pragma once

#include "run/prepare.h"

struct failure {
    const struct plan *plan;
    const struct secrets *secrets;
    struct span text; /* plain text from the box, so untrusted; a few KiB at most */
};

/* Appends "CAUSE; FIX" if the failure shows that cause, and otherwise nothing. Each finder has a
 * row in the table in hints.c. */
typedef void hint_finder(const struct failure *failure, struct buf *hint);

hint_finder hint_hidden;
hint_finder hint_project;
hint_finder hint_localhost;
hint_finder hint_git;
hint_finder hint_missing_program, hint_missing_library, hint_native_module, hint_no_exec;
hint_finder hint_own_code;

/* Appends "; FIX" for a program that the image lacks, or nothing if --package would not help. */
void hint_put_package_for(const struct source *source, struct span program, struct buf *fix);

#define HINTS_RECENT_MAX 8

/* Start with {.prepared = ..., .errors = ...}. */
struct hints {
    const struct preparation *prepared;
    struct stderr_writer *errors;
    struct strv said;
    struct buf open_line; /* of the server's stderr */
    struct recent_hint {
        uint64_t at_ns;
        char *text;
    } recent[HINTS_RECENT_MAX];
};

/* Says each hint that the text calls for, unless it has been said before. */
void hints_read(struct hints *hints, struct span text);
/* The same for the next piece of a stream, in which a line may be cut anywhere. */
void hints_read_stream(struct hints *hints, struct span piece);
/* Appends a line for each hint that was called for since a time of uv_hrtime's. */
void hints_explain(const struct hints *hints, uint64_t since_ns, struct buf *note);
void hints_free(struct hints *hints);

/* Appends the text of an answer's error or content. Of a long one, that is its start and its end.
 */
void hints_put_answer_text(const struct mcp_message *answer, struct buf *text);
