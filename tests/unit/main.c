#include "unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/path.h"

#define MAX_TESTS 2048
#define TEST_TIMEOUT_S 120

static const TTest *tests[MAX_TESTS];
static size_t test_count;
static uint64_t random_state = 1;
static char scratch[PATH_MAX];

void unit_register(const TTest *test) {
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = test;
}

void assert_span_at(const char *file, int line, struct span actual, const char *expected) {
    if (!span_is(actual, expected))
        ck_abort_msg("%s:%d: got '%.*s', not '%.900s'", file, line,
                     SPAN_ARG(span_head(actual, 900)), expected);
}

void assert_contains_at(const char *file, int line, const char *text, const char *part) {
    if (strstr(text, part) == NULL)
        ck_abort_msg("%s:%d: '%.900s' lacks '%.900s'", file, line, text, part);
}

/* SplitMix64. */
size_t random_below(size_t bound) {
    uint64_t mixed = random_state += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBU;
    return (size_t)((mixed ^ mixed >> 31) % bound);
}

void random_bytes(struct buf *out, size_t count) {
    while (count-- > 0)
        buf_add_char(out, (char)random_below(256));
}

const char *scratch_dir(void) {
    char name[] = "/tmp/mcp-box-unit-XXXXXX";
    if (scratch[0] == '\0')
        ck_assert(mkdtemp(name) != NULL && realpath(name, scratch) != NULL);
    return scratch;
}

void scratch_put(const char *name, const char *text) {
    struct error err;
    AUTO_FREE char *path = path_tidy(scratch_dir(), name);
    AUTO_FREE char *folder = path_tidy(path, "..");
    ck_assert_msg(dirs_create(folder, 0700, false, &err) == 0, "%s", err.text);
    ck_assert_msg(file_replace(path, span_of(text), 0600, &err) == 0, "%s", err.text);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    if (scratch[0] != '\0')
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    scratch[0] = '\0';
}

/* "tests/unit/base/json.c" gives "base/json". Check keeps the pointer. */
static Suite *suite_for(const char *file, char name[NAME_MAX]) {
    struct span path = span_skip(span_of(file), strlen("tests/unit/"));
    snprintf(name, NAME_MAX, "%.*s", SPAN_ARG(span_head(path, path.len - strlen(".c"))));
    return suite_create(name);
}

int main(void) {
    static char suite_names[MAX_TESTS][NAME_MAX];
    const char *seed = getenv("TEST_SEED");
    if (seed != NULL && !text_to_uint(span_of(seed), UINT64_MAX, &random_state)) {
        fprintf(stderr, "TEST_SEED must be a whole number\n");
        return 2;
    }
    SRunner *runner = srunner_create(NULL);
    Suite *suite = NULL;
    for (size_t i = 0; i < test_count; i++) {
        if (i == 0 || strcmp(tests[i]->file, tests[i - 1]->file) != 0) {
            suite = suite_for(tests[i]->file, suite_names[i]);
            srunner_add_suite(runner, suite);
        }
        TCase *one = tcase_create(tests[i]->name);
        tcase_set_timeout(one, TEST_TIMEOUT_S);
        tcase_add_checked_fixture(one, NULL, remove_scratch);
        tcase_add_test(one, tests[i]);
        suite_add_tcase(suite, one);
    }
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? 0 : 1;
}
