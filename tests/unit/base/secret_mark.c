#include "base/secret_mark.h"
#include "unit/unit.h"

static struct span look_up(const void *value, struct span name) {
    return span_is(name, "A_1") ? span_of(value) : SPAN_NONE;
}

TEST(only_whole_marks_are_filled_and_values_are_not_read) {
    static const char *const pieces[][2] = {
        {"[secret:A_1]", "[secret:B]"},   {"[secret:]", "[secret:]"},
        {"[secret:A_1 ", "[secret:A_1 "}, {"[", "["},
        {"[secret:-", "[secret:-"},       {"x", "x"}};
    for (int i = 0; i < 500; i++) {
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf expected = {0};
        AUTO_BUF struct buf filled = {0};
        for (size_t count = 1 + random_below(6); count > 0; count--) {
            size_t piece = random_below(COUNT_OF(pieces));
            buf_add_str(&text, pieces[piece][0]);
            buf_add_str(&expected, pieces[piece][1]);
        }
        ck_assert_int_eq(secret_marks_fill(buf_view(&text), look_up, "[secret:B]", &filled, NULL),
                         0);
        assert_span(buf_view(&filled), buf_str(&expected));
    }
}

TEST(an_unknown_secret_is_named) {
    AUTO_BUF struct buf filled = {0};
    struct error err;
    ck_assert_int_eq(secret_marks_fill(span_of("x[secret:B]"), look_up, "", &filled, &err), -1);
    assert_contains(err.text, "--secret B");
}
