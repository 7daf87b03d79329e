#include "init/dns.h"

#include <ctype.h>

#define HEADER_BYTES 12
#define LABEL_MAX_BYTES 63
#define WIRE_NAME_MAX_BYTES 255
#define TTL_S 30
#define TYPE_AND_CLASS_BYTES 4
#define CLASS_INTERNET 1

enum {
    FLAG_RESPONSE = 0x80, /* in the header's third byte */
    MASK_OPCODE = 0x78,
    FLAG_AUTHORITATIVE = 0x04,
    FLAG_RECURSION_DESIRED = 0x01,
    FLAG_RECURSION_AVAILABLE = 0x80, /* in its fourth */
    MASK_CODE = 0x0F,
};

/* Returns where the name ends, or 0. A question has nothing before it to be compressed against. */
static size_t read_name(struct span packet, char name[DNS_NAME_BYTES]) {
    const unsigned char *bytes = (const unsigned char *)packet.ptr;
    size_t at = HEADER_BYTES;
    size_t len = 0;
    bool is_host = true;
    while (at < packet.len && bytes[at] != 0) {
        size_t count = bytes[at++];
        if (count > LABEL_MAX_BYTES || count > packet.len - at ||
            at + count - HEADER_BYTES >= WIRE_NAME_MAX_BYTES)
            return 0;
        if (len > 0)
            name[len++] = '.';
        for (; count > 0; count--, at++) {
            is_host &= isalnum(bytes[at]) || bytes[at] == '-' || bytes[at] == '_';
            name[len++] = (char)tolower(bytes[at]);
        }
    }
    name[is_host ? len : 0] = '\0';
    return at < packet.len ? at + 1 : 0;
}

bool dns_parse(struct span packet, struct dns_query *query) {
    if (packet.len <= HEADER_BYTES || (packet.ptr[2] & (FLAG_RESPONSE | MASK_OPCODE)) != 0 ||
        packet.ptr[4] != 0 || packet.ptr[5] != 1)
        return false;
    size_t end = read_name(packet, query->name);
    uint32_t type_and_class;
    if (end == 0 || !frame_read_number(span_head(span_skip(packet, end), TYPE_AND_CLASS_BYTES),
                                       &type_and_class))
        return false;
    query->type = (uint16_t)type_and_class == CLASS_INTERNET ? (uint16_t)(type_and_class >> 16) : 0;
    query->head_len = end + TYPE_AND_CLASS_BYTES;
    memcpy(query->head, packet.ptr, query->head_len);
    return true;
}

/* Writes the header and the question, and returns their length. */
static size_t begin_reply(const struct dns_query *query, unsigned code, uint16_t record_count,
                          unsigned char *out) {
    memcpy(out, query->head, query->head_len);
    out[2] =
        (unsigned char)(FLAG_RESPONSE | FLAG_AUTHORITATIVE | (out[2] & FLAG_RECURSION_DESIRED));
    out[3] = (unsigned char)(FLAG_RECURSION_AVAILABLE | (code & MASK_CODE));
    memset(out + 6, 0, HEADER_BYTES - 6);
    out[6] = (unsigned char)(record_count >> 8);
    out[7] = (unsigned char)record_count;
    return query->head_len;
}

size_t dns_reply(const struct dns_query *query, uint32_t address,
                 unsigned char out[DNS_REPLY_MAX_BYTES]) {
    /* The question's name, type A, class IN, the time to live, and four bytes of address. */
    static const unsigned char record[] = {0xC0, HEADER_BYTES, 0, 1, 0, 1, 0, 0, 0, TTL_S, 0, 4};
    if (query->type != RECORD_A)
        return begin_reply(query, DNS_OK, 0, out);
    if (address == 0)
        return begin_reply(query, DNS_NO_SUCH_NAME, 0, out);
    size_t len = begin_reply(query, DNS_OK, 1, out);
    memcpy(out + len, record, sizeof record);
    len += sizeof record;
    for (int shift = 24; shift >= 0; shift -= 8)
        out[len++] = (unsigned char)(address >> shift);
    return len;
}

/* The records may point back into the question, which is as long here as it was on the host. */
size_t dns_reply_with_records(const struct dns_query *query, struct span payload,
                              unsigned char out[DNS_REPLY_MAX_BYTES]) {
    uint32_t code_and_count;
    struct span records = span_skip(payload, 4);
    if (!frame_read_number(span_head(payload, 4), &code_and_count) ||
        records.len > RECORDS_MAX_BYTES)
        return begin_reply(query, DNS_FAILED, 0, out);
    size_t len = begin_reply(query, code_and_count >> 16, (uint16_t)code_and_count, out);
    memcpy(out + len, records.ptr, records.len);
    return len + records.len;
}
