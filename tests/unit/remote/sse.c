#include "unit/remote/sse_transcript.h"
#include "unit/unit.h"

TEST(events_are_read_as_the_standard_has_them) {
    static const char *const cases[][2] = {
        {"data: a\n\n", "[a]#/0"},
        {"\xEF\xBB\xBF"
         "data:a\r\ndata:  b\r\n\r\n",
         "[a\n b]#/0"},
        {": comment\revent: endpoint\rdata: /x\r\rdata: y\n\n", "endpoint[/x][y]#/0"},
        {"id: 1\nretry: 250\ndata:\n\n", "#1/250"},
        {"id: 1\ndata: a\n\nid: 2\ndata: cut", "[a]#1/0"},
        {"id: 1\n\nid\n\nretry: soon\nother: x\n\n", "#/0"},
        {"event: lost\n\ndata: a\n\n", "[a]#/0"},
        {"data: 01234567890123456789012345678901\n\n", "[01234567890123456789012345678901]#/0"},
        {"data: 0123456789012345\ndata: 0123456789012345\n\n", "!"},
        {": 01234567890123456789012345678901234567890123456789", "!"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t piece_bytes = 1; piece_bytes < 100; piece_bytes += piece_bytes) {
            AUTO_BUF struct buf seen = {0};
            sse_transcribe(span_of(cases[i][0]), piece_bytes, &seen);
            assert_span(buf_view(&seen), cases[i][1]);
        }
    }
}

TEST(a_random_stream_reads_the_same_however_it_is_cut) {
    static const char *const parts[] = {"data", "id", "event", "retry", ":", " ",
                                        "\n",   "\r", "\r\n",  "\n\n",  "7", "x"};
    for (int i = 0; i < 2000; i++) {
        AUTO_BUF struct buf stream = {0};
        AUTO_BUF struct buf whole = {0};
        AUTO_BUF struct buf cut = {0};
        for (size_t count = random_below(40); count > 0; count--)
            buf_add_str(&stream, random_item(parts));
        sse_transcribe(buf_view(&stream), MIB, &whole);
        sse_transcribe(buf_view(&stream), 1 + random_below(5), &cut);
        assert_span(buf_view(&cut), buf_str(&whole));
    }
}
