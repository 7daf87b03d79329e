/* One source of a Content Security Policy: [SCHEME://][*.]HOST[:PORT][/PATH]. Clients join these
 * into a header as they are, so the reading is strict. */
#pragma once

#include "spec/hosts.h"

#define ORIGIN_MAX_BYTES 1024

/* The spans lie in the text. */
struct origin {
    struct span scheme; /* with its "://"; may be empty */
    /* "" with `subdomains` for "*". This machine's loopback, by any name, is "localhost". */
    char host[HOST_NAME_BYTES];
    bool subdomains;
    uint16_t port;    /* the scheme's if none is written; 0 for both 80 and 443 */
    struct span tail; /* the port and the path, as written */
};

/* False for all else: keywords, other schemes, addresses, any port ("*"), or several sources. */
bool origin_parse(struct span text, struct origin *origin);
