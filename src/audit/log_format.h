/* What the writer and the readers of an audit log agree on. docs/audit.md gives the format. */
#pragma once

#include "os/sha256.h"

#define AUDIT_VERSION 1
#define AUDIT_RECORD_MAX_BYTES (4 * MIB)

/* A record ends in this, 64 digits and `"}`. The hash is of all that precedes this. */
#define AUDIT_HASH_KEY ",\"hash\":\""

/* What the first record has for the hash before it. */
static inline struct digest audit_first_link(void) {
    struct digest zeros = {0};
    memset(zeros.hex, '0', sizeof zeros.hex - 1);
    return zeros;
}
