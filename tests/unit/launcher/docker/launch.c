#include "launcher/docker/launch.h"

#include "unit/unit.h"

static struct error classified(const char *engines_words) {
    struct error err;
    error_format(&err, "the engine says: %s", engines_words);
    ck_assert_int_eq(docker_classify_refusal("start", &err), -1);
    return err;
}

TEST(only_a_missing_init_is_worth_another_attempt) {
    ck_assert_int_eq(classified("exec: \"/.mcp-box/init\": no such file").kind, ERROR_TRY_AGAIN);
    ck_assert_int_eq(classified("exec: \"/bin/sh\": no such file").kind, ERROR_OTHER);
}

TEST(a_known_refusal_gets_its_fix_and_any_other_none) {
    struct error known = classified("Mounts denied: /a");
    struct error unknown = classified("this; or that");
    assert_span(error_cause(&known), "cannot start the box: the engine says: Mounts denied: /a");
    assert_span(span_of(error_fix(&known)), "add the folder to the engine's file sharing");
    ck_assert_ptr_null(error_fix(&unknown));
}
