#include "servers/core/cut.h"

#include "secret/redact.h"
#include "servers/fetch/content.h"
#include "servers/shell/capture.h"
#include "unit/unit.h"

#define SECRET "QZ_K\"QJ\nZKé"
#define ESCAPED "QZ\\_K\\\"QJ\\nZK\\u00e9"

static struct error err;

static void learn(void) {
    ck_assert_int_eq(setenv(SECRET_NAMES_VARIABLE, "UNSET,KEY", 1) | setenv("KEY", SECRET, 1), 0);
    cut_learn_secrets();
}

/* Masks it as the host does. Only the secret has these letters. */
static void assert_nothing_shows(const struct buf *text) {
    struct buf values = {0};
    AUTO(redactor_free) struct redactor redactor = {0};
    AUTO_BUF struct buf shown = {0};
    buf_printf(&values, "A=%s%c", SECRET, '\0');
    ck_assert_int_eq(redactor_init(&redactor, &values, &err), 0);
    redact_text(&redactor, buf_view(text), true, &shown);
    ck_assert_ptr_null(strpbrk(buf_str(&shown), "QZKJ"));
}

TEST(a_long_stream_is_not_cut_inside_a_secret_at_either_end) {
    learn();
    for (int shift = 0; shift < 24; shift++) {
        const char *secret = shift % 2 == 0 ? SECRET : ESCAPED;
        AUTO(shell_capture_free) struct shell_capture capture = {0};
        AUTO_BUF struct buf stream = {0};
        AUTO_BUF struct buf kept = {0};
        int outer = (int)SHELL_KEEP_BYTES - shift;
        buf_printf(&stream, "%*s%s%*s%s%*s", outer, "", secret, 30 + shift * 40000, "", secret,
                   outer, "");
        for (struct span rest = buf_view(&stream); rest.len > 0; rest = span_skip(rest, 5000))
            shell_capture_add(&capture, span_head(rest, 5000));
        ck_assert(shell_capture_put(&capture, false, &kept));
        assert_nothing_shows(&kept);
    }
}

TEST(a_stream_that_is_broken_off_loses_the_start_of_a_secret) {
    learn();
    AUTO(shell_capture_free) struct shell_capture capture = {0};
    AUTO_BUF struct buf kept = {0};
    shell_capture_add(&capture, span_of("a " SECRET " b QZ_K\"Q"));
    shell_capture_put(&capture, true, &kept);
    assert_span(buf_view(&kept), "a " SECRET " b [left out: what may be the start of a secret]");
    assert_span(cut_unfinished(span_of("a " SECRET)), "a " SECRET);
    assert_span(cut_unfinished(span_of("a QZ_K.")), "a QZ_K.");
}

TEST(no_part_of_a_page_starts_or_ends_inside_a_secret) {
    learn();
    struct span text = span_of("é " SECRET ESCAPED " b");
    for (size_t start = 0; start < 30; start++) {
        for (size_t length = 1; length < 40; length++) {
            AUTO_BUF struct buf page = {0};
            ck_assert_int_eq(fetch_put_page(&page, text, start, length, &err), 0);
            assert_nothing_shows(&page);
        }
    }
    AUTO_BUF struct buf page = {0};
    ck_assert_int_eq(fetch_put_page(&page, text, 0, 3, &err), 0);
    assert_contains(page.data, "start_index 13.");
}

TEST(a_head_stops_before_a_secret_that_does_not_fit) {
    learn();
    assert_span(cut_head(span_of("ab" SECRET "c"), 13), "ab");
    assert_span(cut_head(span_of("ab" SECRET "c"), 14), "ab" SECRET);
}
