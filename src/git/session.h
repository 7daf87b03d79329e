/* --git for one run: a private git folder for each writable mount that is the top of a repository.
 * docs/git.md says what crosses between the two. Start with {0}, which has no repositories. */
#pragma once

#include "mounts/protect.h"

struct git_session {
    struct git_checkout *checkouts;
    size_t len;
};

enum git_moment {
    GIT_MOMENT_IDLE, /* no call is open; it waits for no lock, and says nothing of one */
    GIT_MOMENT_BUSY, /* the same during a call or a command */
    GIT_MOMENT_CALL, /* a call has ended */
    GIT_MOMENT_END,  /* the box has gone */
};

/* Also passes on what killed runs left behind. It blocks, and uses no event loop. Close the
 * session, also after a failure. */
int git_session_open(struct git_session *session, const char *box_id, const struct mounts *mounts,
                     const struct protection *protection, struct error *err);
/* Before each container starts: takes the protected and the hidden paths as they are now. */
int git_session_protect(struct git_session *session, const struct protection *protection,
                        struct error *err);
/* Changes a box's mounts so that it sees the private folders in place of each .git. */
int git_session_mount(const struct git_session *session, struct mounts *mounts, struct strv *nested,
                      struct error *err);
/* Appends a sentence to `news` for each thing that the person should know. */
void git_session_sync(struct git_session *session, enum git_moment moment, struct strv *news);
/* Removes the private folders, except one with work that could not be passed on yet. */
void git_session_close(struct git_session *session);
