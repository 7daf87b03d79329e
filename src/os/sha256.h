#pragma once

/* The low-level calls need no start-up; the EVP ones load providers, at every launch. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "base/span.h"

struct sha256 {
    SHA256_CTX state;
};

struct digest {
    char hex[2 * SHA256_DIGEST_LENGTH + 1];
};

struct sha256 sha256_begin(void);
void sha256_add(struct sha256 *hash, struct span bytes);
struct digest sha256_end(struct sha256 *hash);

struct digest sha256_of(struct span bytes);
