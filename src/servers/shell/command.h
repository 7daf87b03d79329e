/* Runs one bash script in a session of its own, and collects its output. */
#pragma once

#include "servers/shell/capture.h"

struct shell_command {
    char *script;
    const char *cwd; /* NULL: the server's own */
    int timeout_ms;
    int cancel_fd; /* the command is stopped when this becomes readable */
};

enum shell_ending {
    SHELL_FINISHED,
    SHELL_TIMED_OUT,
    SHELL_CANCELLED,
};

/* Start with {0}. */
struct shell_outcome {
    struct shell_capture streams[2]; /* stdout, stderr */
    enum shell_ending ending;
    int status; /* as a shell gives it: 128 + `signal` after a signal */
    int signal;
    bool left_output; /* a background process still holds a stream */
};

/* -1 means that the script did not start. */
int shell_run(const struct shell_command *command, struct shell_outcome *outcome,
              struct error *err);
void shell_outcome_free(struct shell_outcome *outcome);
