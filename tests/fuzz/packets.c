/* What a box sends on its way out: DNS queries and TLS hellos. Also the records that it is sent
 * back, and the words of its failures. */
#include "egress/hello.h"
#include "egress/localhost.h"
#include "egress/records.h"
#include "egress/symptom.h"
#include "fuzz/fuzz.h"
#include "init/dns.h"
#include "init/inbound.h"

static void read_as_records(struct span input) {
    AUTO_BUF struct buf payload = {0};
    records_put_answers(input, "a.test", &payload);
    require(payload.len >= 4 && payload.len <= 4 + min_size(input.len, RECORDS_MAX_BYTES));
}

static void read_as_text(struct span input) {
    (void)symptom_is_of_network(input);
    (void)symptom_names_host(input, "a.test");
    (void)inbound_listening_port(input);
    for (size_t left = input.len; localhost_next_port(&input) != 0; left = input.len)
        require(input.len < left);
}

FUZZ(input) {
    read_as_records(input);
    read_as_text(input);
    struct dns_query query;
    unsigned char reply[DNS_REPLY_MAX_BYTES];
    if (dns_parse(input, &query))
        require(strlen(query.name) < DNS_NAME_BYTES &&
                dns_reply(&query, 1, reply) <= input.len + 16);
    char name[HOST_NAME_BYTES];
    char again[HOST_NAME_BYTES];
    if (hello_read(input, name) == HELLO_NAMED)
        require(host_name_read(span_of(name), again) && strcmp(name, again) == 0);
}
