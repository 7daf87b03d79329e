#include "base/lines.h"

#include "unit/unit.h"

/* Feeds `text` in random pieces and lists the lines, each ended by '|', outlines marked by '!'. */
static void cut_randomly(struct span text, size_t max_bytes, struct buf *listing) {
    AUTO(lines_free) struct lines lines = {.max_bytes = max_bytes};
    while (text.len > 0) {
        struct span piece = span_head(text, 1 + random_below(40));
        text = span_skip(text, piece.len);
        struct span line;
        for (enum line_kind kind; (kind = lines_next(&lines, &piece, &line)) != LINE_NONE;)
            buf_printf(listing, "%s%.*s|", kind == LINE_TOO_LONG ? "!" : "", SPAN_ARG(line));
    }
}

TEST(lines_do_not_depend_on_how_the_stream_is_cut) {
    const char *text = "one\n\n0123456789abcdef\n"
                       "{\"result\": {\"a\":[\"}\\\"\", \"\\\\\"]}, \"id\": \"x y\"}\nlast\nopen";
    for (int i = 0; i < 500; i++) {
        AUTO_BUF struct buf listing = {0};
        cut_randomly(span_of(text), 16, &listing);
        assert_span(buf_view(&listing),
                    "one||0123456789abcdef|!{\"result\":{},\"id\":\"x y\"}|last|");
    }
}

TEST(an_outline_empties_a_long_string) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf listing = {0};
    buf_printf(&text, "{\"result\":\"%9000s\\\"\",\"id\":7}\n", "");
    cut_randomly(buf_view(&text), 100, &listing);
    assert_span(buf_view(&listing), "!{\"result\":\"\",\"id\":7}|");
}
