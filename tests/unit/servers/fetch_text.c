/* Charsets, kinds of content and paging. */
#include "base/utf8.h"
#include "servers/fetch/charset.h"
#include "servers/fetch/content.h"
#include "unit/unit.h"

#define BYTES(literal)                                                                             \
    { (literal), sizeof(literal) - 1 }

TEST(the_encoding_comes_from_mark_header_declaration_or_guess) {
    static const struct {
        struct span body;
        const char *content_type;
        const char *expected;
    } cases[] = {
        {BYTES("\xEF\xBB\xBF\xC3\xA9"), "text/html; charset=koi8-r", "é"},
        {BYTES("\xFF\xFE\xE9\0"), "", "é"},
        {BYTES("\xFE\xFF\xD8\0\0z"), "", "\xEF\xBF\xBDz"},
        {BYTES("<meta charset=utf-8>\xC4"), "text/html;Charset=\"KOI8-R\"",
         "<meta charset=utf-8>д"},
        {BYTES("\x93z\x94"), "text/html; charset=iso-8859-1", "“z”"},
        {BYTES("<META content='text/html; charset=Shift_JIS'>\x93\xFA"), "text/html; charset=none",
         "<META content='text/html; charset=Shift_JIS'>日"},
        {BYTES("<!-- <meta charset=koi8-r> -->\xE9"), "", "<!-- <meta charset=koi8-r> -->é"},
        {BYTES("<?xml encoding = 'gb2312'?>\xD6\xD0"), "", "<?xml encoding = 'gb2312'?>中"},
        {BYTES("<meta charset=utf-16>\xC3\xA9"), "", "<meta charset=utf-16>é"},
        {BYTES("a\xFFz"), "text/plain; charset=utf-8", "a\xEF\xBF\xBDz"},
        {BYTES("caf\xC3\xA9"), "", "café"},
        {BYTES("caf\xE9"), "", "café"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf out = {0};
        fetch_decode(cases[i].body, cases[i].content_type, true, &out);
        assert_span(buf_view(&out), cases[i].expected);
    }
}

TEST(any_bytes_in_any_encoding_give_utf8) {
    static const char *const types[] = {"",
                                        "a;charset=utf-8",
                                        "a;charset=utf-16",
                                        "a;charset=ucs-4",
                                        "a;charset=gbk",
                                        "a;charset=iso-2022-jp"};
    for (int i = 0; i < 60; i++) {
        AUTO_BUF struct buf body = {0};
        AUTO_BUF struct buf out = {0};
        random_bytes(&body, 100 + random_below(30000));
        fetch_decode(buf_view(&body), random_item(types), true, &out);
        ck_assert(out.len >= body.len / 4 && utf8_is_valid(buf_view(&out)));
    }
}

TEST(content_is_told_by_its_type_and_else_by_its_start) {
    static const struct {
        const char *content_type;
        struct span body;
        enum fetch_kind kind;
    } cases[] = {
        {"Text/HTML ; charset=x", BYTES("a"), FETCH_HTML},
        {"", BYTES("\n<!DOCTYPE html>"), FETCH_HTML},
        {"text/plain", BYTES("<html>"), FETCH_TEXT},
        {"text/plain", BYTES("\xFF\xFEz\0"), FETCH_TEXT},
        {"image/svg+xml", BYTES("<svg/>"), FETCH_XML},
        {"application/octet-stream", BYTES("#!/bin/sh"), FETCH_TEXT},
        {"image/png", BYTES("\x89PNG\0"), FETCH_BINARY},
        {"application/pdf", BYTES("%PDF-1.7"), FETCH_BINARY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_int_eq(fetch_classify(cases[i].content_type, cases[i].body), cases[i].kind);
}

TEST(a_page_counts_characters_and_says_how_to_go_on) {
    AUTO_BUF struct buf out = {0};
    struct error err;
    ck_assert_int_eq(fetch_put_page(&out, span_of("é😀日z"), 1, 2, &err), 0);
    assert_span(buf_view(&out), "😀日\n\n[Content truncated at character 3 of 4. For more, call "
                                "fetch with start_index 3.]");
    ck_assert_int_eq(fetch_put_page(&out, span_of("é😀"), 2, 1, &err), -1);
    assert_contains(err.text, "the text has 2 characters");
    ck_assert_int_eq(fetch_put_page(&out, span_of(""), 0, 1, &err), 0);
}

TEST(pages_join_up_to_the_whole_text) {
    static const char *const characters[] = {"a", "é", "日", "😀"};
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf joined = {0};
    struct error err;
    for (int i = 0; i < 2000; i++)
        buf_add_str(&text, random_item(characters));
    for (size_t start = 0;;) {
        ck_assert_int_eq(
            fetch_put_page(&joined, buf_view(&text), start, 1 + random_below(30), &err), 0);
        ck_assert(utf8_is_valid(buf_view(&joined)));
        const char *notice = strchr(buf_str(&joined), '\n');
        if (notice == NULL)
            break;
        start = strtoul(strrchr(notice, ' '), NULL, 10);
        buf_truncate(&joined, (size_t)(notice - joined.data));
    }
    ck_assert(span_equals(buf_view(&joined), buf_view(&text)));
}
