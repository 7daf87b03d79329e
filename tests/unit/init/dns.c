#include "init/dns.h"
#include "unit/unit.h"

static void make_query(size_t name_len, char type, struct buf *packet, struct buf *name) {
    buf_add(packet, "id\x01\0\0\x01\0\0\0\0\0\x01", 12);
    while (name->len < name_len) {
        if (name->len > 0)
            buf_add_char(name, '.');
        size_t left = name_len - name->len;
        size_t count = left <= 63 ? left : 1 + random_below(min_size(63, left - 2));
        for (buf_add_char(packet, (char)count); count > 0; count--) {
            buf_add_char(packet, 'A');
            buf_add_char(name, 'a');
        }
    }
    buf_add(packet, (char[]){0, 0, type, 0, 1}, 5);
}

TEST(a_query_of_any_legal_length_is_answered_and_no_other) {
    for (size_t len = 1; len < 300; len++) {
        AUTO_BUF struct buf packet = {0};
        AUTO_BUF struct buf name = {0};
        struct dns_query query;
        unsigned char reply[DNS_REPLY_MAX_BYTES];
        make_query(len, 1, &packet, &name);
        ck_assert(!dns_parse(span_head(buf_view(&packet), random_below(packet.len)), &query));
        ck_assert(dns_parse(buf_view(&packet), &query) == (len <= 253));
        if (len > 253)
            continue;
        ck_assert_str_eq(query.name, name.data);
        ck_assert_uint_eq(dns_reply(&query, 0x7F400102, reply), packet.len + 16);
        ck_assert_mem_eq(reply + packet.len + 12, "\x7F\x40\x01\x02", 4);
        ck_assert(dns_reply(&query, 0, reply) == packet.len && (reply[3] & 0xF) == 3);
    }
}

TEST(a_dot_inside_a_label_makes_no_name) {
    static const char packet[] = "id\x01\0\0\x01\0\0\0\0\0\0\x06"
                                 "a.test\0\0\x01\0\x01";
    struct dns_query query;
    ck_assert(dns_parse((struct span){packet, sizeof packet - 1}, &query));
    ck_assert_str_eq(query.name, "");
}
