/* Starts a copy of this program. It is always a new program and never a fork that carries on, which
 * is unsafe after a thread has started, and on macOS after libcurl or libgit2 has been used. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/strv.h"
#include "os/process.h"

struct self_request {
    const struct strv *words;     /* the verb and its arguments, which other users can see */
    const struct strv *variables; /* NAME=VALUE, added to ours; may be NULL */
    struct span handed;           /* for self_read_handed: what is too large for an argument */
    int stdio[3];                 /* each a descriptor, PROCESS_FD_OURS or PROCESS_FD_NULL */
};

/* Returns the process ID, which the caller reaps, or -1. */
pid_t self_start(const struct self_request *request, struct error *err);
/* In the copy: appends what it was handed, which was not empty. */
int self_read_handed(size_t max_bytes, struct buf *handed, struct error *err);
