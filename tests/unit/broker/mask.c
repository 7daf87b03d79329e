#include "broker/mask.h"

#include "broker/placeholder.h"
#include "os/base64.h"
#include "unit/unit.h"

#define KEY "ab/cd+ef%41gh\\ij"
#define PLACEHOLDER "0123456789012345"

static void mask_in_pieces(struct span text, struct buf *out) {
    AUTO(masks_free) struct masks masks = {0};
    struct mask_stream stream = {0};
    masks_add_key(&masks, span_of(KEY), span_of(PLACEHOLDER));
    for (size_t step; text.len > 0; text = span_skip(text, step)) {
        step = 1 + random_below(9);
        mask_stream_feed(&masks, &stream, span_head(text, step), out);
    }
    mask_stream_end(&masks, &stream, false, out);
    buf_free(&stream.held);
}

TEST(a_key_is_found_under_escapes_and_the_length_stays) {
    static const char *const cases[][2] = {
        {"a" KEY "a", "a" PLACEHOLDER "a"},
        {"ab%2fcd%2Bef%2541gh%5Cij", PLACEHOLDER "********"},
        {"%61b%252Fcd+ef%2541gh\\ij", PLACEHOLDER "********"},
        {"ab\\/cd\\u002Bef%2541gh\\\\ij", PLACEHOLDER "*********"},
        {"ab&#x2F;cd&#43;ef%41gh\\ij", PLACEHOLDER "*********"},
        {"ab&#047;cd\\x2bef%41gh\\ij", PLACEHOLDER "********"},
        {"ab/cd+ef%41gh\\i", "ab/cd+ef%41gh\\i"}};
    for (size_t i = 0; i < 20 * COUNT_OF(cases); i++) {
        AUTO_BUF struct buf out = {0};
        mask_in_pieces(span_of(cases[i % COUNT_OF(cases)][0]), &out);
        assert_span(buf_view(&out), cases[i % COUNT_OF(cases)][1]);
    }
}

TEST(a_key_is_found_at_any_offset_in_base64) {
    for (size_t offset = 0; offset < 9; offset++) {
        AUTO_BUF struct buf plain = {0};
        AUTO_BUF struct buf encoded = {0};
        AUTO_BUF struct buf out = {0};
        random_bytes(&plain, offset);
        buf_add_str(&plain, KEY "after");
        base64_put(&encoded, buf_view(&plain));
        mask_in_pieces(buf_view(&encoded), &out);
        size_t changed = 0;
        ck_assert_uint_eq(out.len, encoded.len);
        for (size_t i = 0; i < out.len; i++)
            changed += out.data[i] != encoded.data[i];
        ck_assert_uint_ge(changed, 16);
    }
}

static size_t count_held(const char *key, const char *placeholder, const char *text) {
    AUTO(masks_free) struct masks masks = {0};
    AUTO_BUF struct buf out = {0};
    struct mask_stream stream = {0};
    masks_add_key(&masks, span_of(key), span_of(placeholder));
    mask_stream_feed(&masks, &stream, span_of(text), &out);
    buf_free(&stream.held);
    return strlen(text) - out.len;
}

/* A box sees where each piece ends, and many services send its own text back. */
TEST(what_is_held_back_does_not_confirm_a_guess) {
    static const char *const keys[][3] = {
        {"ghp_Zq8Xv3Tn5Wm7Rk2Y", "ghp_a1B2c3D4e5F6g7H8", "ghp_0000000000000000"},
        {"3f2a9c1e7b4d4e8a", "90817263a4b5c6d7", "0000000000000000"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        for (size_t len = 1; len < strlen(keys[i][0]); len++) {
            AUTO_BUF struct buf plain = {0};
            AUTO_BUF struct buf escaped = {0};
            AUTO_BUF struct buf encoded = {0};
            buf_printf(&plain, "\"%.*s", (int)len, keys[i][0]);
            buf_printf(&escaped, "\"%%%02x%s", keys[i][0][0], buf_str(&plain) + 2);
            base64_put(&encoded, buf_view(&plain));
            buf_truncate(&encoded, plain.len * 8 / 6);
            const char *guesses[] = {buf_str(&plain), buf_str(&escaped), buf_str(&encoded)};
            for (size_t form = 0; form < COUNT_OF(guesses); form++)
                ck_assert_uint_eq(count_held(keys[i][0], keys[i][2], guesses[form]),
                                  count_held(keys[i][1], keys[i][2], guesses[form]));
        }
    }
    ck_assert_uint_eq(count_held(keys[0][0], keys[0][2], "first"), 0);
    ck_assert_uint_eq(count_held(keys[1][0], keys[1][2], "{\"a\":1}"), 0);
}

TEST(other_bytes_pass_unchanged) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf out = {0};
    random_bytes(&text, 100000);
    mask_in_pieces(buf_view(&text), &out);
    ck_assert(span_equals(buf_view(&text), buf_view(&out)));
}

TEST(a_placeholder_has_the_prefix_length_and_separators_and_no_more) {
    static const char *const cases[][2] = {{"sk_live_51Hx9QmT2vLp8Zr4", "sk_live_"},
                                           {"sk-ant-api03-Qm9vT2xLp8_Zr4Kd7", "sk-ant-api03-"},
                                           {"xoxb-1234567890-9876543210-AbCdEfGh", "xoxb-"},
                                           {"AIzaSyD4mQ9vT2xLp8Zr4Kd7", "AIza"},
                                           {"pk.eyJ1IjoiYWJjZGVmZ2hpaiJ9.Zr4Kd7Qm9v", "pk.eyJ"},
                                           {"acme_Qm9vT2xLp8Zr4Kd7", "acme_"},
                                           {"beef-0123456789abcdef", ""},
                                           {"horse-battery-staple-correct", ""},
                                           {"3f2a9c1e-7b4d-4e8a-9c21-5d6f7a8b9c0d", ""},
                                           {"sk-1234", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct span key = span_of(cases[i][0]);
        AUTO_BUF struct buf made = {0};
        assert_span(span_head(key, placeholder_prefix_len(key)), cases[i][1]);
        ck_assert_int_eq(placeholder_make(key, &made, NULL), 0);
        ck_assert(made.len == key.len && span_starts(buf_view(&made), cases[i][1]));
        ck_assert(!span_equals(buf_view(&made), key));
        for (size_t at = 0; at < key.len; at++)
            ck_assert(strchr("-_.", key.ptr[at]) == NULL || made.data[at] == key.ptr[at]);
    }
    AUTO_BUF struct buf made = {0};
    ck_assert_int_eq(placeholder_make(span_of("-----"), &made, NULL), -1);
}
