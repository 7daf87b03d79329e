#include "base/buf.h"

#include "unit/unit.h"

TEST(a_buffer_keeps_its_last_bytes_and_no_copy_of_a_secret) {
    AUTO_BUF struct buf buf = {.secret = true};
    buf_keep_last(&buf, 0);
    buf_add_str(&buf, "abcdef");
    buf_keep_last(&buf, 7);
    ck_assert_str_eq(buf_str(&buf), "abcdef");
    buf_keep_last(&buf, 4);
    ck_assert_mem_eq(buf.data, "cdef\0\0", 6);
    buf_keep_last(&buf, 0);
    assert_span(buf_view(&buf), "");
}
