#include "checkpoint/object.h"

#define ZLIB_CONST
#include <stdio.h>
#include <zlib.h>

#include "base/text.h"

#define HEADING "blob "
#define HEADING_MAX_BYTES 32
#define EXPANSION_MAX 1032 /* the most that one compressed byte can stand for */

/* Runs `step`, which is deflate or inflate, into `room`. Returns zlib's status. */
static int run(int (*step)(z_stream *, int), z_stream *stream, int flush, char *room, size_t len) {
    stream->next_out = (Bytef *)room;
    stream->avail_out = (uInt)len;
    return step(stream, flush);
}

static void set_input(z_stream *stream, struct span input) {
    stream->next_in = (const Bytef *)input.ptr;
    stream->avail_in = (uInt)input.len;
}

int object_encode(struct span contents, struct buf *file, struct error *err) {
    char heading[HEADING_MAX_BYTES];
    size_t heading_len = (size_t)snprintf(heading, sizeof heading, HEADING "%zu", contents.len) + 1;
    if (contents.len > OBJECT_MAX_BYTES)
        return error_set(err, "it is too large to store");
    AUTO(deflateEnd) z_stream stream = {0};
    if (deflateInit(&stream, Z_BEST_SPEED) != Z_OK)
        out_of_memory();
    size_t bound = deflateBound(&stream, heading_len + contents.len);
    char *room = memory_check(buf_reserve(file, bound));
    set_input(&stream, (struct span){heading, heading_len});
    if (run(deflate, &stream, Z_NO_FLUSH, room, bound) != Z_OK)
        return error_set(err, "cannot compress it");
    set_input(&stream, contents);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        return error_set(err, "cannot compress it");
    buf_grew(file, stream.total_out);
    return 0;
}

/* Leaves the stream at the start of the contents. */
static bool read_heading(z_stream *stream, size_t *size) {
    char heading[HEADING_MAX_BYTES];
    for (size_t len = 0; len < sizeof heading; len++) {
        int status = run(inflate, stream, Z_NO_FLUSH, &heading[len], 1);
        if ((status != Z_OK && status != Z_STREAM_END) || stream->avail_out > 0)
            return false;
        if (heading[len] != '\0')
            continue;
        struct span text = {heading, len};
        uint64_t number = 0;
        bool is_valid = span_starts(text, HEADING) &&
                        text_to_uint(span_skip(text, strlen(HEADING)), OBJECT_MAX_BYTES, &number);
        *size = (size_t)number;
        return is_valid;
    }
    return false;
}

int object_decode(struct span file, struct buf *contents) {
    AUTO(inflateEnd) z_stream stream = {0};
    size_t size = 0;
    buf_clear(contents);
    if (inflateInit(&stream) != Z_OK)
        return -1;
    set_input(&stream, file);
    if (!read_heading(&stream, &size) || size / EXPANSION_MAX > file.len)
        return OBJECT_DAMAGED;
    /* One byte more shows up contents that are longer than the heading says. */
    char *room = buf_reserve(contents, size + 1);
    if (room == NULL)
        return -1;
    int status = run(inflate, &stream, Z_FINISH, room, size + 1);
    bool is_whole = status == Z_STREAM_END && stream.avail_out == 1;
    buf_grew(contents, is_whole ? size : 0);
    if (status == Z_MEM_ERROR)
        return -1;
    return is_whole ? 0 : OBJECT_DAMAGED;
}

bool object_decode_head(struct span file, struct object_head *head) {
    AUTO(inflateEnd) z_stream stream = {0};
    *head = (struct object_head){0};
    if (inflateInit(&stream) != Z_OK)
        return false;
    set_input(&stream, file);
    if (!read_heading(&stream, &head->size))
        return false;
    (void)run(inflate, &stream, Z_NO_FLUSH, head->start, min_size(head->size, sizeof head->start));
    return stream.avail_out == 0;
}
