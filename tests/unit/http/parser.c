#include "unit/http/transcript.h"
#include "unit/unit.h"

#define POST "POST / HTTP/1.1\r\nHost: a\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

/* The result may not depend on how the stream is cut. */
static void assert_reads(enum http_kind kind, const char *stream, const char *expected) {
    static const size_t sizes[] = {1, 2, 3, 7, MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_HTTP_PARSER struct http_parser parser = {.kind = kind};
        AUTO_BUF struct buf seen = {0};
        transcribe(&parser, span_of(stream), sizes[i], &seen);
        ck_assert_msg(span_is(buf_view(&seen), expected), "%s for %s", buf_str(&seen), stream);
    }
}

TEST(requests_follow_each_other) {
    assert_reads(HTTP_REQUEST,
                 "GET /a?b=c HTTP/1.1\r\nHost: a\r\n\r\n" POST
                 "content-length: 3 \r\n\r\nabc" CHUNKED
                 "2;x=\"y\"\r\nde\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\nGET / HTTP/1.0\r\n\r\n",
                 "GET /a?b=c[]POST /[abc]POST /[de0123456789]GET /[]");
}

TEST(an_ambiguous_head_is_refused) {
    static const char *const headers[] = {
        "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Content-Length: 1\r\nContent-Length: 1",
        "Content-Length: 1, 1",
        "Content-Length: +1",
        "Content-Length: 0x1",
        "Content-Length:",
        "Content-Length: 18446744073709551617",
        "Content-Length : 1",
        "Transfer-Encoding: chunked,",
        "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: identity",
        "Transfer-Encoding: \vchunked",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
        "Connection: keep-alive, Content-Length",
        "Host: a",
        "A: b\r\n folded",
        "A: b\nB: c",
        "A: b\rB: c",
        "A: b\r",
        ": b",
        "A",
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        AUTO_BUF struct buf request = {0};
        buf_printf(&request, POST "%s\r\n\r\nx", headers[i]);
        assert_reads(HTTP_REQUEST, buf_str(&request), "!400");
    }
}

TEST(a_malformed_request_line_is_refused) {
    static const char *const streams[] = {
        "GET  / HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET /a b HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET /a#b HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET\t/ HTTP/1.1\r\nHost: a\r\n\r\n",
        "\r\nGET / HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET / HTTP/1.1\r\n\r\n",
        "GET /\r\n\r\n",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "\x16\x03\x01",
    };
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_reads(HTTP_REQUEST, streams[i], "!400");
    assert_reads(HTTP_REQUEST, "PRI * HTTP/2.0\r\n\r\n", "!505");
}

TEST(malformed_chunks_are_refused) {
    static const char *const sizes[] = {"", " 1", "1 ", "-1", "0x1", "1\n", "10000000000000001"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_BUF struct buf request = {0};
        buf_printf(&request, CHUNKED "%s\r\na\r\n0\r\n\r\n", sizes[i]);
        assert_reads(HTTP_REQUEST, buf_str(&request), "POST /[!400");
    }
    assert_reads(HTTP_REQUEST, CHUNKED "1\r\nab\r\n0\r\n\r\n", "POST /[a!400");
    assert_reads(HTTP_REQUEST, CHUNKED "0\r\nGET / HTTP/1.1\r\n\r\n", "POST /[!400");
}

TEST(a_message_that_is_cut_short_is_a_fault) {
    assert_reads(HTTP_REQUEST, POST, "!400");
    assert_reads(HTTP_REQUEST, POST "Content-Length: 2\r\n\r\na", "POST /[a!400");
    assert_reads(HTTP_REQUEST, CHUNKED "1\r\na\r\n", "POST /[a!400");
}

TEST(a_response_ends_where_its_status_and_its_request_say) {
    assert_reads(HTTP_RESPONSE,
                 "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204\r\n\r\n"
                 "HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"
                 "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\naHTTP/1.0 200 OK\r\n\r\nthe rest",
                 "100[]204[]304[]200[a]200[the rest]");
    assert_reads(HTTP_RESPONSE_TO_HEAD, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", "200[]");
    assert_reads(HTTP_RESPONSE, "HTTP/1.1 2000 OK\r\n\r\n", "!400");
    assert_reads(HTTP_RESPONSE, "HTTP/1.1 099 OK\r\n\r\n", "!400");
}

TEST(a_head_is_bounded) {
    AUTO_BUF struct buf large = {0};
    buf_printf(&large, POST "A: %70000s", "");
    assert_reads(HTTP_REQUEST, buf_str(&large), "!431");
    AUTO_BUF struct buf many = {0};
    buf_add_str(&many, POST);
    for (int i = 0; i < HTTP_HEADERS_MAX; i++)
        buf_add_str(&many, "A: b\r\n");
    buf_add_str(&many, "\r\n");
    assert_reads(HTTP_REQUEST, buf_str(&many), "!431");
}

TEST(headers_are_found_in_any_case) {
    struct http_head head;
    struct http_fault fault;
    struct span text = span_of(POST "ACCEPT: a/b;q=1 , c/d\r\nconnection: x, Close\r\n\r\n");
    ck_assert_int_eq(http_head_parse(text, HTTP_REQUEST, &head, &fault), 0);
    assert_span(http_header(&head, "host"), "a");
    ck_assert_ptr_null(http_header(&head, "Hos").ptr);
    ck_assert(http_header_lists(&head, "Accept", "a/b"));
    ck_assert(http_header_lists(&head, "Accept", "C/D"));
    ck_assert(!http_header_lists(&head, "Accept", "q=1"));
    ck_assert(head.closes);
}

TEST(any_body_survives_any_chunking) {
    for (int i = 0; i < 300; i++) {
        AUTO_BUF struct buf stream = {0};
        AUTO_BUF struct buf expected = {0};
        buf_add_str(&stream, CHUNKED);
        buf_add_str(&expected, "POST /[");
        for (size_t chunks = random_below(5); chunks > 0; chunks--) {
            size_t size = 1 + random_below(300);
            random_bytes(&expected, size);
            buf_printf(&stream, "%zx\r\n", size);
            buf_add_span(&stream, span_skip(buf_view(&expected), expected.len - size));
            buf_add_str(&stream, "\r\n");
        }
        buf_add_str(&stream, "0\r\n\r\n");
        buf_add_char(&expected, ']');
        AUTO_HTTP_PARSER struct http_parser parser = {0};
        AUTO_BUF struct buf seen = {0};
        transcribe(&parser, buf_view(&stream), 1 + random_below(200), &seen);
        ck_assert(span_equals(buf_view(&seen), buf_view(&expected)));
    }
}
