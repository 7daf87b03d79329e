/* What unit tests share. Write one as TEST(name) { ... }; it registers itself, in a suite named
 * after its file. CK_RUN_SUITE=base/json or CK_RUN_CASE=name picks some. */
#pragma once

#include <check.h>

#include "base/buf.h"

void unit_register(const TTest *test);

#define TEST(name)                                                                                 \
    static void name(int round);                                                                   \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        unit_register(&test);                                                                      \
    }                                                                                              \
    static void name(int round __attribute__((unused)))

void assert_span_at(const char *file, int line, struct span actual, const char *expected);
void assert_contains_at(const char *file, int line, const char *text, const char *part);
#define assert_span(actual, expected) assert_span_at(__FILE__, __LINE__, actual, expected)
#define assert_contains(text, part) assert_contains_at(__FILE__, __LINE__, text, part)

/* Random numbers for property tests. Each test starts from the same seed, which the environment
 * variable TEST_SEED changes. */
size_t random_below(size_t bound);
void random_bytes(struct buf *out, size_t count);
#define random_item(array) ((array)[random_below(COUNT_OF(array))])

/* An empty folder, by its real path, that is removed when the test ends. */
const char *scratch_dir(void);
/* Writes the file `name`, which starts from that folder, and makes the folders above it. */
void scratch_put(const char *name, const char *text);
