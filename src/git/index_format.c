#include "git/index_format.h"

#include "git/library.h"

#define HEADER_BYTES 12
#define ENTRY_FLAGS_AT 60 /* behind the cached stat and the ID */
#define MORE_BIT 0x80U    /* in a byte of a number: another follows */

/* Big-endian. Bytes past the end count as zero. */
static uint32_t take_number(struct span *input, size_t bytes) {
    uint32_t number = 0;
    for (; bytes > 0; bytes--) {
        number = number << 8 | (input->len > 0 ? (unsigned char)input->ptr[0] : 0U);
        *input = span_skip(*input, 1);
    }
    return number;
}

/* In version 4, a path starts with how much of the one before it is dropped. */
static size_t take_dropped_len(struct span *input) {
    uint32_t byte = take_number(input, 1);
    size_t len = byte & ~MORE_BIT;
    while ((byte & MORE_BIT) != 0 && len < INDEX_MAX_BYTES) {
        byte = take_number(input, 1);
        len = (len + 1) << 7 | (byte & ~MORE_BIT);
    }
    return len;
}

/* Takes an entry, and updates *path_len from the last path's length to this one's. */
static bool take_entry(struct span *rest, uint32_t version, size_t *path_len) {
    size_t len_before = rest->len;
    *rest = span_skip(*rest, ENTRY_FLAGS_AT);
    uint32_t flags = take_number(rest, 2);
    if ((flags & GIT_INDEX_ENTRY_EXTENDED) != 0)
        take_number(rest, 2);
    size_t dropped = version == 4 ? take_dropped_len(rest) : *path_len;
    const char *end = span_find(*rest, '\0');
    if (end == NULL || dropped > *path_len)
        return false;
    size_t added = (size_t)(end - rest->ptr);
    *path_len = *path_len - dropped + added;
    *rest = span_skip(*rest, added + 1);
    if (version != 4) /* entries are padded to eight bytes */
        *rest = span_skip(*rest, (8 - (len_before - rest->len) % 8) % 8);
    return (flags & GIT_INDEX_ENTRY_NAMEMASK) == min_size(*path_len, GIT_INDEX_ENTRY_NAMEMASK);
}

/* An extension whose name starts with a capital is only a cache. */
static int check_extensions(struct span rest, struct error *err) {
    while (rest.len > OID_RAW_BYTES) {
        if (rest.ptr[0] < 'A' || rest.ptr[0] > 'Z')
            return error_refuse(err, "the index is split, sparse or damaged");
        rest = span_skip(rest, 4);
        uint32_t len = take_number(&rest, 4);
        rest = span_skip(rest, len);
    }
    return rest.len == OID_RAW_BYTES ? 0 : error_refuse(err, "the index is damaged");
}

int index_strip(struct span index, struct buf *out, struct error *err) {
    static const char no_checksum[OID_RAW_BYTES];
    struct span rest = span_skip(index, strlen("DIRC"));
    uint32_t version = take_number(&rest, 4);
    uint32_t count = take_number(&rest, 4);
    if (index.len < HEADER_BYTES || !span_starts(index, "DIRC") || version < 2 || version > 4)
        return error_refuse(err, "the index is damaged");
    for (size_t path_len = 0, all_paths_len = 0; count > 0; count--) {
        if (!take_entry(&rest, version, &path_len))
            return error_refuse(err, "the index is damaged");
        all_paths_len += path_len;
        if (all_paths_len > INDEX_MAX_BYTES)
            return error_refuse(err, "the index has over %zu MiB of paths", INDEX_MAX_BYTES / MIB);
    }
    if (check_extensions(rest, err) < 0)
        return -1;
    buf_add_span(out, span_head(index, index.len - rest.len));
    buf_add(out, no_checksum, sizeof no_checksum);
    return 0;
}
