#include "os/path.h"

#include "os/timestamp.h"
#include "unit/unit.h"

TEST(tidying_goes_by_the_spelling) {
    static const char *const cases[][2] = {{"a//b/./c/", "/base/a/b/c"},
                                           {"../../..", "/"},
                                           {"/x/../y", "/y"},
                                           {"", "/base"},
                                           {"...", "/base/..."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *tidy = path_tidy("/base", cases[i][0]);
        ck_assert_str_eq(tidy, cases[i][1]);
    }
}

TEST(below_means_whole_names) {
    ck_assert_str_eq(path_below("/a/b", "/a"), "/b");
    ck_assert_str_eq(path_below("/a", "/"), "/a");
    ck_assert_str_eq(path_below("/", "/"), "");
    ck_assert_ptr_null(path_below("/ab", "/a"));
}

TEST(a_stored_time_reads_back) {
    struct error err;
    for (int i = 0; i < 1000; i++) {
        int64_t written = (int64_t)random_below(4000000000000U);
        int64_t read = -1;
        ck_assert_int_eq(timestamp_parse(timestamp_at(written).text, &read, &err), 0);
        ck_assert_int_eq(read, written);
    }
    ck_assert_int_eq(timestamp_parse("01/02/2026", &(int64_t){0}, &err), -1);
    ck_assert_int_eq(timestamp_parse("15", &(int64_t){0}, &err), -1);
}
