#include "egress/hello.h"
#include "unit/unit.h"

static void add_vector(struct buf *out, size_t width, struct span bytes) {
    while (width-- > 0)
        buf_add_char(out, (char)(bytes.len >> (8 * width)));
    buf_add_span(out, bytes);
}

static void add_name_extension(struct buf *extensions, const char *name) {
    AUTO_BUF struct buf entry = {0};
    AUTO_BUF struct buf list = {0};
    buf_add_char(&entry, 0);
    add_vector(&entry, 2, span_of(name));
    add_vector(&list, 2, buf_view(&entry));
    buf_add(extensions, "\0\0", 2);
    add_vector(extensions, 2, buf_view(&list));
}

/* A hello with these names, cut into records at random. */
static void make_hello(const char *const *names, size_t count, struct buf *stream) {
    AUTO_BUF struct buf extensions = {0};
    AUTO_BUF struct buf body = {0};
    AUTO_BUF struct buf message = {0};
    buf_add(&extensions, "\0\x15", 2);
    add_vector(&extensions, 2, span_head(span_of("padding padding"), random_below(16)));
    for (size_t i = 0; i < count; i++)
        add_name_extension(&extensions, names[i]);
    random_bytes(&body, 34);
    add_vector(&body, 1, span_of("session"));
    add_vector(&body, 2, span_of("\x13\x01"));
    add_vector(&body, 1, (struct span){"", 1});
    add_vector(&body, 2, buf_view(&extensions));
    buf_add_char(&message, 1);
    add_vector(&message, 3, buf_view(&body));
    for (struct span rest = buf_view(&message); rest.len > 0;) {
        struct span record = span_head(rest, 3 + random_below(100));
        buf_add_str(stream, "\x16\x03\x01");
        add_vector(stream, 2, record);
        rest = span_skip(rest, record.len);
    }
}

TEST(a_hello_is_read_across_records_and_only_when_whole) {
    for (int i = 0; i < 100; i++) {
        AUTO_BUF struct buf stream = {0};
        char name[HOST_NAME_BYTES];
        make_hello((const char *[]){"API.Example.com."}, 1, &stream);
        for (size_t len = 0; len < stream.len; len++)
            if (hello_read(span_head(buf_view(&stream), len), name) != HELLO_INCOMPLETE)
                ck_abort_msg("at %zu of %zu", len, stream.len);
        buf_add_str(&stream, "\x17 early data");
        ck_assert_int_eq(hello_read(buf_view(&stream), name), HELLO_NAMED);
        ck_assert_str_eq(name, "api.example.com");
    }
}

TEST(a_hello_needs_exactly_one_name) {
    static const char *const names[] = {"a.test", "b.test"};
    char name[HOST_NAME_BYTES];
    for (size_t count = 0; count <= 2; count += 2) {
        AUTO_BUF struct buf stream = {0};
        make_hello(names, count, &stream);
        ck_assert_int_eq(hello_read(buf_view(&stream), name), HELLO_UNUSABLE);
    }
    ck_assert_int_eq(hello_read(span_of("G"), name), HELLO_UNUSABLE);
}
