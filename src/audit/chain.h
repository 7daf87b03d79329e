/* Checks a log's chain, a line at a time. Pure. */
#pragma once

#include "base/error.h"
#include "os/sha256.h"

struct chain {
    const char *id; /* the box that the log should be of */
    uint64_t records;
    struct digest head;
    bool has_exit;
    bool is_torn; /* the last line has no newline */
};

struct chain chain_begin(const char *id);

/* Each fails, naming the line and what was done to it, unless the chain holds. */
int chain_add(struct chain *chain, struct span line, struct error *err);
/* `tail` is what follows the last newline. A crash leaves the start of the next record there. */
int chain_end(struct chain *chain, struct span tail, struct error *err);
