/* One libFuzzer target a file. Its seed inputs are in tests/fuzz/seeds/NAME/. */
#pragma once

#include "base/span.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

#define FUZZ(input)                                                                                \
    static void fuzz(struct span);                                                                 \
    int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {                               \
        fuzz((struct span){(const char *)bytes, count});                                           \
        return 0;                                                                                  \
    }                                                                                              \
    static void fuzz(struct span input)

static inline void require(bool holds) {
    if (!holds)
        abort();
}
