/* Decides when one server is started again after a failure, and when its silence counts as a hang.
 * It is told what has happened and at what time, in milliseconds, and does nothing itself. */
#pragma once

#include "base/error.h"

/* {0} is for a server that has never been started. */
struct supervisor {
    int failures; /* in a row */
    int64_t restart_at;
    struct error last_failure;
    bool is_ready;
    int64_t ready_since;
    bool owes_answer;
    bool was_pinged;
    int64_t silent_since;
};

enum supervisor_advice {
    SUPERVISOR_WAIT,
    SUPERVISOR_PING,
    SUPERVISOR_RESTART,
};

/* Whether a server that has failed so often is restarted even if no call waits for it. */
bool supervisor_restarts_unasked(const struct supervisor *supervisor);
/* Whether a server that is down should be started now. */
bool supervisor_should_start(const struct supervisor *supervisor, int64_t now, bool has_calls);
/* Fails, with the last failure as the cause, if the restart is too far off for a call to wait. */
int supervisor_check(const struct supervisor *supervisor, int64_t now, struct error *err);

void supervisor_note_ready(struct supervisor *supervisor, int64_t now);
void supervisor_note_failure(struct supervisor *supervisor, int64_t now, const struct error *why);
/* What made it fail may have been mended, so it is started at once if it is down. */
void supervisor_try_again(struct supervisor *supervisor);
/* A request has gone to the server, so from now on its silence counts. */
void supervisor_note_request(struct supervisor *supervisor, int64_t now);
/* The server has sent a message. `owes_answer` says whether any request to it is still open. */
void supervisor_note_message(struct supervisor *supervisor, int64_t now, bool owes_answer);
/* The server is waiting for the client, so its silence so far does not count. */
void supervisor_excuse_silence(struct supervisor *supervisor, int64_t now);

/* What to do about a running server's silence. `hang_ms` is the limit, or 0 for none. The caller
 * has to follow the advice. With SUPERVISOR_RESTART, `why` is filled in. */
enum supervisor_advice supervisor_advise(struct supervisor *supervisor, int64_t now,
                                         int64_t hang_ms, struct error *why);
