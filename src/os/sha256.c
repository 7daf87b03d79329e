#include "os/sha256.h"

struct sha256 sha256_begin(void) {
    struct sha256 hash;
    SHA256_Init(&hash.state);
    return hash;
}

void sha256_add(struct sha256 *hash, struct span bytes) {
    SHA256_Update(&hash->state, bytes.ptr, bytes.len);
}

struct digest sha256_end(struct sha256 *hash) {
    static const char digits[] = "0123456789abcdef";
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    SHA256_Final(bytes, &hash->state);
    struct digest digest = {0};
    for (size_t i = 0; i < sizeof bytes; i++) {
        digest.hex[2 * i] = digits[bytes[i] >> 4];
        digest.hex[2 * i + 1] = digits[bytes[i] & 0xF];
    }
    return digest;
}

struct digest sha256_of(struct span bytes) {
    struct sha256 hash = sha256_begin();
    sha256_add(&hash, bytes);
    return sha256_end(&hash);
}
