#include "relay/exposed.h"

#include <ctype.h>
#include <stdio.h>

#include "os/sha256.h"
#include "spec/spec.h"

#define HASH_DIGITS 8
#define SUFFIX_BYTES (1 + HASH_DIGITS)

_Static_assert(NAME_MAX_BYTES + sizeof NAMES_SEPARATOR - 1 + SUFFIX_BYTES <= NAMES_MAX_BYTES,
               "a prefix and a hash always fit");

size_t exposed_least_limit(const char *server) {
    return strnlen(server, NAME_MAX_BYTES) + strlen(NAMES_SEPARATOR) + SUFFIX_BYTES;
}

void exposed_name(const char *server, struct span name, size_t limit,
                  char exposed[NAMES_MAX_BYTES + 1]) {
    size_t least = exposed_least_limit(server);
    limit = limit < least ? least : min_size(limit, NAMES_MAX_BYTES);
    size_t len = (size_t)snprintf(exposed, NAMES_MAX_BYTES + 1, "%.*s" NAMES_SEPARATOR,
                                  NAME_MAX_BYTES, server);
    bool is_intact = name.len <= limit - len;
    for (size_t i = 0; i < name.len && len < limit; i++) {
        char byte = name.ptr[i];
        bool is_valid = isalnum((unsigned char)byte) || byte == '_' || byte == '-';
        is_intact &= is_valid;
        exposed[len++] = (char)(is_valid ? byte : '_');
    }
    exposed[len] = '\0';
    if (is_intact)
        return;
    len = min_size(len, limit - SUFFIX_BYTES);
    struct digest digest = sha256_of(name);
    snprintf(exposed + len, SUFFIX_BYTES + 1, "_%.*s", HASH_DIGITS, digest.hex);
}
