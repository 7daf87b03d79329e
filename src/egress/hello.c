#include "egress/hello.h"

#define RECORD_HANDSHAKE 22
#define RECORD_HEADER_BYTES 5
#define RECORDS_MAX 64 /* bounds the work of reading it all again for each new piece */
#define MESSAGE_CLIENT_HELLO 1
#define VERSION_AND_RANDOM_BYTES 34
#define EXTENSION_SERVER_NAME 0
#define NAME_TYPE_HOST 0

static bool take_number(struct span *rest, size_t width, size_t *number) {
    *number = 0;
    if (rest->len < width)
        return false;
    for (size_t i = 0; i < width; i++)
        *number = *number << 8 | (unsigned char)rest->ptr[i];
    *rest = span_skip(*rest, width);
    return true;
}

/* A length of `width` bytes, and then that many. */
static bool take_vector(struct span *rest, size_t width, struct span *vector) {
    size_t len;
    if (!take_number(rest, width, &len) || len > rest->len)
        return false;
    *vector = span_head(*rest, len);
    *rest = span_skip(*rest, len);
    return true;
}

/* A vector behind which nothing is left. */
static bool take_last_vector(struct span rest, size_t width, struct span *vector) {
    return take_vector(&rest, width, vector) && rest.len == 0;
}

static bool read_name_list(struct span extension, char name[HOST_NAME_BYTES]) {
    struct span list;
    struct span host;
    size_t type;
    if (!take_last_vector(extension, 2, &list))
        return false;
    if (!take_number(&list, 1, &type) || type != NAME_TYPE_HOST)
        return false;
    return take_last_vector(list, 2, &host) && host_name_read(host, name);
}

/* A hello has to have exactly one name: with two, the server might go by the one not checked. */
static bool read_body(struct span body, char name[HOST_NAME_BYTES]) {
    /* The session ID, the cipher suites and the compression methods. */
    static const size_t skipped_widths[] = {1, 2, 1};
    struct span skipped;
    struct span extensions;
    body = span_skip(body, VERSION_AND_RANDOM_BYTES);
    for (size_t i = 0; i < COUNT_OF(skipped_widths); i++)
        if (!take_vector(&body, skipped_widths[i], &skipped))
            return false;
    if (!take_last_vector(body, 2, &extensions))
        return false;
    int names = 0;
    while (extensions.len > 0) {
        size_t type;
        struct span extension;
        if (!take_number(&extensions, 2, &type))
            return false;
        if (!take_vector(&extensions, 2, &extension))
            return false;
        names += type == EXTENSION_SERVER_NAME;
        if (type == EXTENSION_SERVER_NAME && !read_name_list(extension, name))
            return false;
    }
    return names == 1;
}

enum hello hello_read(struct span stream, char name[HOST_NAME_BYTES]) {
    AUTO_BUF struct buf message = {0};
    struct span rest = span_head(stream, HELLO_MAX_BYTES);
    for (int records = 0; records < RECORDS_MAX; records++) {
        if (rest.len > 0 && rest.ptr[0] != RECORD_HANDSHAKE)
            return HELLO_UNUSABLE;
        struct span record;
        rest = span_skip(rest, RECORD_HEADER_BYTES - 2);
        if (!take_vector(&rest, 2, &record))
            return stream.len < HELLO_MAX_BYTES ? HELLO_INCOMPLETE : HELLO_UNUSABLE;
        buf_add_span(&message, record);
        struct span whole = buf_view(&message);
        struct span body;
        size_t type;
        if (!take_number(&whole, 1, &type) || type != MESSAGE_CLIENT_HELLO)
            return HELLO_UNUSABLE;
        if (take_vector(&whole, 3, &body))
            return whole.len == 0 && read_body(body, name) ? HELLO_NAMED : HELLO_UNUSABLE;
    }
    return HELLO_UNUSABLE;
}
