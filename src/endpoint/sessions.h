/* All of an endpoint's sessions. */
#pragma once

#include "endpoint/session.h"

struct sessions {
    /* The owner sets these, and leaves the rest {0}. */
    uv_loop_t *loop;
    struct stderr_writer *errors;
    const struct strv *words; /* of the mcp-box that each session starts */
    const struct callers *callers;
    size_t limit;
    int64_t idle_ms;

    struct session *first; /* those that have ended stay until their child has */
    uint64_t started;
};

/* Starts a session for a legacy client, or the one for a caller's modern requests. NULL if there is
 * no room, or no process. */
struct session *sessions_open(struct sessions *sessions, const struct endpoint_caller *caller,
                              bool is_modern, struct error *err);
/* The caller's session with this id; with SPAN_NONE, that of its modern requests. NULL if there is
 * none. Another caller's is never found. */
struct session *sessions_find(const struct sessions *sessions, const struct endpoint_caller *caller,
                              struct span id);

/* Ends those that are idle, and frees those that are over. Call it a few times a second. */
void sessions_tick(struct sessions *sessions);
/* Ends those whose token is no longer taken. */
void sessions_end_revoked(struct sessions *sessions);
void sessions_end_all(struct sessions *sessions, const char *why);
