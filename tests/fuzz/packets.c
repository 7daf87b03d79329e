/* What a box sends on its way out: DNS queries and TLS hellos. */
#include "egress/hello.h"
#include "fuzz/fuzz.h"
#include "init/dns.h"

FUZZ(input) {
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
