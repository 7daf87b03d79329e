/* Reads the server's name from the start of a TLS connection (RFC 8446, RFC 6066). Pure. */
#pragma once

#include "spec/hosts.h"

#define HELLO_MAX_BYTES (32 * KIB)

enum hello {
    HELLO_INCOMPLETE,
    HELLO_NAMED,
    HELLO_UNUSABLE, /* not TLS, too long, or without exactly one valid name */
};

/* `stream` is all that the client has sent so far. */
enum hello hello_read(struct span stream, char name[HOST_NAME_BYTES]);
