/* Reads what Nix prints: its answer, how far it has come, and why it failed. */
#pragma once

#include "base/strv.h"

#define NIX_LOG_MAX_PATHS 100000

/* Start with {0}. */
struct nix_log {
    struct buf json;   /* the last line that is a JSON object or array, as --json prints */
    struct strv paths; /* the lines that are an absolute path */
    bool has_too_many_paths;
    struct buf cause; /* of the first error; later errors are its consequences */
    bool cause_may_go_on;
    bool saw_hash_mismatch;
    uint64_t steps_planned; /* builds and downloads */
    uint64_t steps_begun;
};

enum nix_line {
    NIX_LINE_ANSWER,
    NIX_LINE_PLAN, /* says how much will be built or downloaded */
    NIX_LINE_STEP, /* one of those begins */
    NIX_LINE_OTHER,
};

#define AUTO_NIX_LOG AUTO(nix_log_free)

enum nix_line nix_log_take(struct nix_log *log, struct span line);
void nix_log_free(struct nix_log *log);
