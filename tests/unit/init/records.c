#include "egress/records.h"

#include "init/dns.h"
#include "unit/unit.h"

#define QUESTION                                                                                   \
    "\x02_x\x04_tcp\x01"                                                                           \
    "a\x04test\0\0\x21\0\x01"
#define SRV_RECORD                                                                                 \
    "\xC0\x0C\0\x21\0\x01\0\0\0\x1E\0\x0B\0\0\0\0\x69\x89\x02"                                     \
    "db\xC0\x14"
#define ADDRESS_RECORD "\xC0\x32\0\x01\0\x01\0\0\0\x1E\0\x04\xC0\0\x02\x01"
#define BYTES(literal) ((struct span){literal, sizeof(literal) - 1})

static const char query_packet[] = "id\x01\0\0\x01\0\0\0\0\0\0" QUESTION;
static const char response[] =
    "XY\x81\x80\0\x01\0\x02\0\0\0\x01" QUESTION SRV_RECORD SRV_RECORD ADDRESS_RECORD;

/* What the program in the box gets when the host's resolver has sent `upstream`. */
static struct span reply_for(struct span upstream) {
    static unsigned char reply[DNS_REPLY_MAX_BYTES];
    AUTO_BUF struct buf payload = {0};
    struct dns_query query;
    ck_assert(dns_parse(BYTES(query_packet), &query) && query.type == RECORD_SRV);
    records_put_answers(upstream, query.name, &payload);
    return (struct span){(char *)reply, dns_reply_with_records(&query, buf_view(&payload), reply)};
}

TEST(the_box_gets_the_answers_and_no_address) {
    ck_assert(span_equals(reply_for(BYTES(response)),
                          BYTES("id\x85\x80\0\x01\0\x02\0\0\0\0" QUESTION SRV_RECORD SRV_RECORD)));
}

TEST(a_response_that_is_cut_within_its_answers_is_a_failure) {
    for (size_t len = 0; len < sizeof response - sizeof ADDRESS_RECORD; len++)
        ck_assert_msg(span_equals(reply_for((struct span){response, len}),
                                  BYTES("id\x85\x82\0\x01\0\0\0\0\0\0" QUESTION)),
                      "%zu", len);
}

TEST(an_srv_name_is_judged_by_its_host) {
    ck_assert_str_eq(records_host_of(RECORD_SRV, "_mongodb._tcp.a.test"), "a.test");
    ck_assert_str_eq(records_host_of(RECORD_TXT, "_x._tcp.a.test"), "_x._tcp.a.test");
    static const char *const bad[] = {"a.test",           "_x._udp.a.test",
                                      "x._tcp.a.test",    "_x._tcp",
                                      "_x.y._tcp.a.test", "_0123456789abcdef._tcp.a.test"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(records_host_of(RECORD_SRV, bad[i]) == NULL, "%s", bad[i]);
}
