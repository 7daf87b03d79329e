#include "base/json.h"

#include <cJSON.h>

#include "base/utf8.h"
#include "unit/unit.h"

static struct error err;

static struct span parsed(const char *text) {
    struct span value;
    ck_assert_msg(json_parse(span_of(text), &value, &err) == 0, "%s: %s", text, err.text);
    return value;
}

TEST(refuses_what_the_grammar_refuses) {
    static const char *const bad[] = {
        "",         " ",   "{",   "[1,]",      "{\"a\":1,}", "{a:1}",    "01",   "1.",
        "-",        "1e",  "+1",  "NaN",       "'a'",        "\"\\x\"",  "nul",  "\"\\u12\"",
        "\"a\tb\"", "1 2", "{}}", "{\"a\" 1}", "[1 2]",      "\"open\\", "\f{}", "-true",
    };
    struct span value;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(json_parse(span_of(bad[i]), &value, &err) < 0, "accepted %s", bad[i]);
}

TEST(bounds_depth) {
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        AUTO_BUF struct buf text = {0};
        for (size_t i = 0; i < 2 * depth; i++)
            buf_add_char(&text, i < depth ? '[' : ']');
        struct span value;
        ck_assert_int_eq(json_parse(buf_view(&text), &value, &err), -(depth > JSON_MAX_DEPTH));
    }
    assert_contains(err.text, "nested");
}

TEST(yields_the_original_bytes) {
    struct span object =
        parsed(" { \"a\\\\\" : [1, \"]\\\"\"] , \"big\":12345678901234567890123}\n");
    assert_span(json_get(object, "a\\"), "[1, \"]\\\"\"]");
    assert_span(json_get(object, "big"), "12345678901234567890123");
    ck_assert_ptr_null(json_get(object, "BIG").ptr);
}

TEST(a_nul_does_not_end_a_string) {
    ck_assert(!json_string_is(parsed("\"id\\u0000x\""), "id"));
    ck_assert(json_string_is(parsed("\"\\u0069d\""), "id"));
}

TEST(decodes_surrogates) {
    AUTO_BUF struct buf text = {0};
    ck_assert(json_string(parsed("\"\\ud83d\\ude00 \\ud83d\\u0041\\/\""), &text));
    assert_span(buf_view(&text), "\xF0\x9F\x98\x80 \xEF\xBF\xBD\x41/");
}

TEST(integers_are_exact_or_refused) {
    int64_t number;
    ck_assert(json_int(parsed("-9223372036854775808"), &number) && number == INT64_MIN);
    ck_assert(json_int(parsed("9223372036854775807"), &number) && number == INT64_MAX);
    ck_assert(!json_int(parsed("9223372036854775808"), &number));
    ck_assert(!json_int(parsed("1.0"), &number) && !json_int(parsed("\"1\""), &number));
}

TEST(any_bytes_become_a_valid_string_and_text_comes_back) {
    for (int i = 0; i < 5000; i++) {
        AUTO_BUF struct buf bytes = {0};
        AUTO_BUF struct buf json = {0};
        AUTO_BUF struct buf back = {0};
        for (size_t left = random_below(40); left > 0; left--) {
            char code[UTF8_MAX_BYTES];
            size_t range = (size_t)1 << random_below(21);
            buf_add(&bytes, code, utf8_encode((uint32_t)random_below(range), code));
        }
        random_bytes(&bytes, random_below(3));
        json_put_string(&json, buf_view(&bytes));
        ck_assert(utf8_is_valid(buf_view(&json)) && json_string(parsed(json.data), &back));
        ck_assert(span_equals(buf_view(&back), buf_view(&bytes)) ==
                  utf8_is_valid(buf_view(&bytes)));
    }
}

/* Long enough for json_skim, with each kind of piece at every place in a block. */
TEST(a_long_string_ends_or_fails_where_its_pieces_say) {
    static const char *const good[] = {"a",        "n",   "text ",  "sixteen and more bytes",
                                       "\xC3\xA9", "\\n", "\\\"",   "\\\\",
                                       "\\t",      "\\/", "\\u00e9"};
    static const char *const bad[] = {"\\x", "\n", "\x1F", "\"", "\\u12x", "\\\n"};
    for (int i = 0; i < 100000; i++) {
        AUTO_BUF struct buf text = {0};
        size_t count = random_below(24);
        size_t flaw = random_below(2 * count + 1);
        buf_add_str(&text, "[\"");
        for (size_t at = 0; at < count; at++)
            buf_add_str(&text, at == flaw ? random_item(bad) : random_item(good));
        size_t len = text.len;
        buf_add_str(&text, "\",\"and another string after it\"]");
        struct span value;
        struct span first = SPAN_NONE;
        bool is_valid = json_parse(buf_view(&text), &value, &err) == 0;
        struct json_cursor items = json_items(value);
        if (is_valid != (flaw >= count) ||
            (is_valid && (!json_next_item(&items, &first) || first.len != len)))
            ck_abort_msg("misread %s", text.data);
    }
}

/* cJSON accepts more than the grammar does, so it can vouch in one direction only. */
TEST(what_is_accepted_reads_the_same_in_another_parser) {
    static const char *const tokens[] = {
        "[", "]", "{", "}", ",", " ", "\"k\":", "1", "-", "2.5e3", "\"\\\\\"", "null", "\"]\""};
    int accepted = 0;
    for (int i = 0; i < 200000; i++) {
        AUTO_BUF struct buf text = {0};
        buf_add_char(&text, '[');
        for (size_t left = random_below(8); left > 0; left--)
            buf_add_str(&text, random_item(tokens));
        buf_add_char(&text, ']');
        struct span value;
        if (json_parse(buf_view(&text), &value, &err) < 0)
            continue;
        int count = 0;
        struct span item;
        for (struct json_cursor at = json_items(value); json_next_item(&at, &item);)
            count++;
        cJSON *other = cJSON_ParseWithOpts(text.data, NULL, true);
        if (other == NULL || cJSON_GetArraySize(other) != count)
            ck_abort_msg("the parsers differ on %s", text.data);
        cJSON_Delete(other);
        accepted++;
    }
    ck_assert_int_gt(accepted, 1000);
}
