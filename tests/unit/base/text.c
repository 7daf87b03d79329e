#include "base/text.h"

#include "base/queue.h"
#include "base/utf8.h"
#include "unit/unit.h"

TEST(escapes_never_reach_a_terminal) {
    AUTO_BUF struct buf out = {0};
    text_put_safe(&out, span_of("\x1b]0;x\a\r\xC2\x9B\x9B \xC3\xA9\n"));
    assert_span(buf_view(&out), "\\x1b]0;x\\x07\\x0d\\u009b\\x9b \xC3\xA9\n");
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf bytes = {0};
        random_bytes(&bytes, random_below(30));
        buf_clear(&out);
        text_put_safe_line(&out, buf_view(&bytes));
        ck_assert(utf8_is_valid(buf_view(&out)));
        ck_assert_uint_eq(strcspn(buf_str(&out), "\x1b\r\n\a\b\x7f"), out.len);
    }
}

TEST(numbers_stop_at_their_limit) {
    uint64_t value;
    ck_assert(text_to_uint(span_of("65535"), 65535, &value) && value == 65535);
    ck_assert(!text_to_uint(span_of("65536"), 65535, &value));
    ck_assert(!text_to_uint(span_of("18446744073709551616"), UINT64_MAX, &value));
    ck_assert(!text_to_uint(span_of(""), 9, &value) && !text_to_uint(span_of("-1"), 9, &value));
}

TEST(suggests_only_what_is_close) {
    struct suggestion near = {.word = "shel"};
    struct suggestion far = {.word = "postgres"};
    static const char *const names[] = {"sqlite", "shell", "filesystem"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        suggestion_consider(&near, names[i]);
        suggestion_consider(&far, names[i]);
    }
    ck_assert_str_eq(near.best, "shell");
    ck_assert_ptr_null(far.best);
}

TEST(a_cut_falls_between_characters) {
    assert_span(utf8_head(span_of("a\xF0\x9F\x98\x80z"), 4), "a");
    assert_span(utf8_head(span_of("a\xF0\x9F\x98\x80z"), 5), "a\xF0\x9F\x98\x80");
}

TEST(each_byte_that_is_not_utf8_is_replaced) {
    AUTO_BUF struct buf out = {0};
    utf8_put_mended(&out, span_of("\xFFz\xC3\xA9\xE2\x82"));
    assert_span(buf_view(&out), "\uFFFDz\xC3\xA9\uFFFD\uFFFD");
}

TEST(a_queue_keeps_order) {
    AUTO_BUF struct buf sent = {0};
    AUTO_BUF struct buf received = {0};
    AUTO(queue_free) struct queue queue = {0};
    for (int i = 0; i < 2000; i++) {
        size_t before = sent.len;
        random_bytes(&sent, random_below(50));
        ck_assert_int_eq(queue_add(&queue, span_skip(buf_view(&sent), before)), 0);
        struct span taken = span_head(queue_view(&queue), random_below(55));
        buf_add_span(&received, taken);
        queue_drop(&queue, taken.len);
    }
    buf_add_span(&received, queue_view(&queue));
    ck_assert(span_equals(buf_view(&sent), buf_view(&received)));
}

TEST(words_are_found_and_compared) {
    assert_span(text_before("A=b=c", ":="), "A");
    assert_span(text_before("A", "="), "A");
    ck_assert(text_is_in_any_case(span_of("BeaRer"), "bearer"));
    ck_assert(!text_is_in_any_case((struct span){"ab\0", 3}, "ab"));
    ck_assert(text_starts_in_any_case(span_of("HTTPS://a"), "https:"));
    ck_assert(!text_starts_in_any_case(span_of("HTTP"), "https:"));
    ck_assert(!text_starts_in_any_case(SPAN_NONE, "h"));
    ck_assert(text_is_one_of('-', "+-") && !text_is_one_of('\0', "+-"));
    ck_assert(text_is_visible_ascii(span_of("!a~"), "#") && text_is_visible_ascii(SPAN_NONE, ""));
    ck_assert(!text_is_visible_ascii(span_of("a#"), "#"));
    for (const char *byte = " \t\x7f\x80\xff"; *byte != '\0'; byte++)
        ck_assert(!text_is_visible_ascii((struct span){byte, 1}, ""));
    ck_assert(!text_is_visible_ascii((struct span){"", 1}, ""));
}
