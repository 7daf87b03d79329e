#include "init/dns.h"

#include <ctype.h>

#define HEADER_BYTES 12
#define LABEL_MAX_BYTES 63
#define WIRE_NAME_MAX_BYTES 255
#define TTL_S 30

enum {
    FLAG_RESPONSE = 0x80, /* in the header's third byte */
    MASK_OPCODE = 0x78,
    FLAG_AUTHORITATIVE = 0x04,
    FLAG_RECURSION_DESIRED = 0x01,
    FLAG_RECURSION_AVAILABLE = 0x80, /* in its fourth */
    CODE_NO_SUCH_NAME = 3,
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
    static const char address_in_internet[] = {0, 1, 0, 1};
    if (packet.len <= HEADER_BYTES || (packet.ptr[2] & (FLAG_RESPONSE | MASK_OPCODE)) != 0 ||
        packet.ptr[4] != 0 || packet.ptr[5] != 1)
        return false;
    size_t end = read_name(packet, query->name);
    if (end == 0 || packet.len - end < sizeof address_in_internet)
        return false;
    query->wants_address =
        memcmp(packet.ptr + end, address_in_internet, sizeof address_in_internet) == 0;
    query->head_len = end + sizeof address_in_internet;
    memcpy(query->head, packet.ptr, query->head_len);
    return true;
}

size_t dns_reply(const struct dns_query *query, uint32_t address,
                 unsigned char out[DNS_REPLY_MAX_BYTES]) {
    /* The question's name, type A, class IN, the time to live, and four bytes of address. */
    static const unsigned char record[] = {0xC0, HEADER_BYTES, 0, 1, 0, 1, 0, 0, 0, TTL_S, 0, 4};
    bool has_answer = query->wants_address && address != 0;
    size_t len = query->head_len;
    memcpy(out, query->head, len);
    out[2] =
        (unsigned char)(FLAG_RESPONSE | FLAG_AUTHORITATIVE | (out[2] & FLAG_RECURSION_DESIRED));
    out[3] =
        FLAG_RECURSION_AVAILABLE | (query->wants_address && !has_answer ? CODE_NO_SUCH_NAME : 0);
    memset(out + 6, 0, HEADER_BYTES - 6);
    if (!has_answer)
        return len;
    out[7] = 1;
    memcpy(out + len, record, sizeof record);
    len += sizeof record;
    for (int shift = 24; shift >= 0; shift -= 8)
        out[len++] = (unsigned char)(address >> shift);
    return len;
}
