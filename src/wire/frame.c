#include "wire/frame.h"

struct span frame_number(char storage[4], uint32_t number) {
    for (int i = 0; i < 4; i++)
        storage[i] = (char)(number >> (24 - 8 * i));
    return (struct span){storage, 4};
}

bool frame_read_number(struct span payload, uint32_t *number) {
    *number = 0;
    if (payload.len != 4)
        return false;
    for (size_t i = 0; i < 4; i++)
        *number = *number << 8 | (unsigned char)payload.ptr[i];
    return true;
}

void frame_header(char out[FRAME_HEADER_BYTES], enum frame_type type, uint16_t stream, size_t len) {
    frame_number(out, (uint32_t)type << 24 | stream);
    frame_number(out + 4, (uint32_t)len);
}

static int read_header(const struct frame_reader *reader, struct frame *frame, uint32_t *len,
                       struct error *err) {
    uint32_t first;
    frame_read_number((struct span){reader->header, 4}, &first);
    frame_read_number((struct span){reader->header + 4, 4}, len);
    uint32_t type = first >> 24;
    if (type < FRAME_HELLO || type >= FRAME_TYPE_END || reader->header[1] != 0)
        return error_set(err, "a frame has an unknown type");
    if (*len > reader->max_bytes)
        return error_set(err, "a frame is over the limit of %zu bytes", reader->max_bytes);
    *frame = (struct frame){.type = (enum frame_type)type, .stream = (uint16_t)first};
    return 0;
}

int frame_next(struct frame_reader *reader, struct span *input, struct frame *frame,
               struct error *err) {
    if (input->len == 0)
        return 0;
    struct span missing = span_head(*input, FRAME_HEADER_BYTES - reader->header_len);
    memcpy(reader->header + reader->header_len, missing.ptr, missing.len);
    reader->header_len += missing.len;
    *input = span_skip(*input, missing.len);
    if (reader->header_len < FRAME_HEADER_BYTES)
        return 0;
    uint32_t len;
    if (read_header(reader, frame, &len, err) < 0)
        return -1;
    if (missing.len > 0) {
        reader->left = len;
        buf_clear(&reader->held);
    }

    struct span piece = span_head(*input, reader->left);
    *input = span_skip(*input, piece.len);
    reader->left -= piece.len;
    if (reader->left == 0)
        reader->header_len = 0;
    if (frame->type == FRAME_DATA) {
        frame->payload = piece;
        return piece.len > 0 || reader->left == 0;
    }
    buf_add_span(&reader->held, piece);
    frame->payload = buf_view(&reader->held);
    return buf_check(&reader->held, err) < 0 ? -1 : reader->left == 0;
}

void frame_reader_free(struct frame_reader *reader) {
    buf_free(&reader->held);
}
