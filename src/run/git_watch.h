/* Decides when a box's git work is passed on, and tells of what did not simply cross: on stderr, in
 * the audit log, and in a call's result. Without --git it does nothing. */
#pragma once

#include "audit/recorder.h"
#include "git/session.h"

/* Start with {.recorder = ..., .session = ...}. */
struct git_watch {
    struct recorder *recorder;
    struct git_session *session;
    struct buf news; /* for the next result; its reader clears it */
    /* What the launcher is given. It borrows all but its mounts and `protection.nested` from the
     * recorder's plan, which goes on saying what the box can do to the person's files. */
    struct plan launched;
};

/* Before each container starts. Returns the plan to start it with, borrowed until the next. */
const struct plan *git_watch_begin(struct git_watch *watch, struct error *err);
void git_watch_sync(struct git_watch *watch, enum git_moment moment);
void git_watch_free(struct git_watch *watch);
