/* As much of DNS (RFC 1035) as a resolver needs that answers with one address, or with records
 * that it is given. Pure. */
#pragma once

#include "wire/frame.h"

#define DNS_NAME_BYTES 254
#define DNS_QUESTION_MAX_BYTES (12 + 255 + 4)
#define DNS_REPLY_MAX_BYTES (DNS_QUESTION_MAX_BYTES + RECORDS_MAX_BYTES)

struct dns_query {
    char name[DNS_NAME_BYTES]; /* in lower case; empty if it could not be a host's */
    uint16_t type;             /* such as RECORD_A; 0 in a class other than the internet's */
    unsigned char head[DNS_QUESTION_MAX_BYTES]; /* the header and question, to be echoed */
    size_t head_len;
};

/* False for anything but a standard query with one question; such a packet gets no reply. */
bool dns_parse(struct span packet, struct dns_query *query);

/* Returns the reply's length. `address` is in host order; with 0, a query for an address is told
 * that there is no such name, and any other that the name has no such record. */
size_t dns_reply(const struct dns_query *query, uint32_t address,
                 unsigned char out[DNS_REPLY_MAX_BYTES]);
/* The same with the payload of a FRAME_RECORDS. */
size_t dns_reply_with_records(const struct dns_query *query, struct span payload,
                              unsigned char out[DNS_REPLY_MAX_BYTES]);
