#include "base/error.h"

#include <errno.h>

#include "unit/unit.h"

TEST(the_fix_follows_the_formats_semicolon_and_not_an_arguments) {
    struct error err;
    error_format(&err, "cannot read %s; name %s", "a; b", "another; please");
    assert_span(error_cause(&err), "cannot read a; b");
    ck_assert_str_eq(error_fix(&err), "name another; please");
    error_format(&err, "it said %s", "no; never");
    assert_span(error_cause(&err), "it said no; never");
    ck_assert_ptr_null(error_fix(&err));
}

TEST(context_keeps_the_kind_and_the_fix_and_a_new_error_has_neither) {
    struct error err;
    ck_assert_int_eq(error_set_kind(&err, ERROR_TAMPERED, "changed; pull it"), -1);
    error_format_context(&err, "image %d", 1);
    error_format_fix(&err, "or build it");
    ck_assert_str_eq(err.text, "image 1: changed; pull it; or build it");
    ck_assert_str_eq(error_fix(&err), "pull it; or build it");
    ck_assert_int_eq(err.kind, ERROR_TAMPERED);
    error_format(&err, "gone");
    ck_assert(err.kind == ERROR_OTHER && error_fix(&err) == NULL);
}

TEST(a_long_cause_leaves_room_for_an_added_fix) {
    struct error err;
    error_format(&err, "%2000s; lost", "");
    ck_assert_ptr_null(error_fix(&err));
    error_format_fix(&err, "try again");
    ck_assert_str_eq(error_fix(&err), "try again");
}

TEST(an_error_may_be_null_and_errno_stays) {
    errno = EPIPE;
    ck_assert_int_eq(error_set_kind(NULL, ERROR_DENIED, "a"), -1);
    ck_assert_int_eq(error_errno(NULL, "b"), -1);
    ck_assert_int_eq(error_wrap(NULL, "c"), -1);
    ck_assert_int_eq(error_add_fix(NULL, "d"), -1);
    ck_assert_int_eq(errno, EPIPE);
}
