#include "broker/websocket.h"

enum {
    FINAL_BIT = 0x80,
    EXTENSION_BITS = 0x70, /* such as compression */
    CONTROL_BIT = 0x08,
    TYPE_BITS = 0x0F,
    SCRAMBLED_BIT = 0x80, /* in the second byte; only a client may set it */
    LENGTH_BITS = 0x7F,
    SHORT_MAX = 125,
    LENGTH_IN_2 = 126,
    LENGTH_IN_8 = 127,
};

static void put_header(unsigned first, uint64_t len, struct buf *out) {
    int length_bytes = len <= SHORT_MAX ? 0 : len <= UINT16_MAX ? 2 : 8;
    buf_add_char(out, (char)first);
    buf_add_char(out, (char)(length_bytes == 0   ? len
                             : length_bytes == 2 ? LENGTH_IN_2
                                                 : LENGTH_IN_8));
    while (length_bytes-- > 0)
        buf_add_char(out, (char)(len >> 8 * length_bytes));
}

static void put_data_header(struct websocket *socket, unsigned final_bit, uint64_t len,
                            struct buf *out) {
    put_header(final_bit | socket->unsent_type, len, out);
    socket->unsent_type = 0;
}

static size_t header_size(const struct websocket *socket) {
    unsigned len = socket->header_len >= 2 ? socket->header[1] & LENGTH_BITS : 0U;
    return len == LENGTH_IN_8 ? 10 : len == LENGTH_IN_2 ? 4 : 2;
}

/* Masking keeps lengths, so a message's last frame can be announced before it has come. */
static bool begin_frame(struct websocket *socket, struct buf *out) {
    unsigned first = socket->header[0];
    socket->bytes_left = socket->header_len == 2 ? socket->header[1] : 0;
    for (size_t i = 2; i < socket->header_len; i++)
        socket->bytes_left = socket->bytes_left << 8 | socket->header[i];
    socket->is_in_payload = true;
    if ((first & EXTENSION_BITS) || (socket->header[1] & SCRAMBLED_BIT) ||
        socket->bytes_left > INT64_MAX / 2)
        return false;
    if (first & CONTROL_BIT)
        return socket->bytes_left <= SHORT_MAX;
    if (first & TYPE_BITS)
        socket->unsent_type = first & TYPE_BITS;
    if (first & FINAL_BIT)
        put_data_header(socket, FINAL_BIT, socket->message.held.len + socket->bytes_left, out);
    return true;
}

static void take_payload(struct websocket *socket, const struct masks *masks, struct span piece,
                         struct buf *out) {
    AUTO_BUF struct buf masked = {0};
    if (socket->header[0] & CONTROL_BIT) {
        buf_add_span(&socket->control, piece);
    } else if (socket->header[0] & FINAL_BIT) {
        mask_stream_feed(masks, &socket->message, piece, out);
    } else {
        mask_stream_feed(masks, &socket->message, piece, &masked);
        if (masked.len > 0)
            put_data_header(socket, 0, masked.len, out);
        buf_add_span(out, buf_view(&masked));
    }
}

static void end_frame(struct websocket *socket, const struct masks *masks, struct buf *out) {
    if (socket->header[0] & CONTROL_BIT) {
        put_header(socket->header[0], socket->control.len, out);
        mask_text(masks, buf_view(&socket->control), out);
        buf_clear(&socket->control);
    } else if (socket->header[0] & FINAL_BIT) {
        mask_stream_end(masks, &socket->message, false, out);
    }
    socket->header_len = 0;
    socket->is_in_payload = false;
}

bool websocket_mask(struct websocket *socket, const struct masks *masks, struct span bytes,
                    struct buf *out) {
    while (bytes.len > 0) {
        if (socket->is_in_payload) {
            struct span piece =
                span_head(bytes, socket->bytes_left < bytes.len ? socket->bytes_left : bytes.len);
            take_payload(socket, masks, piece, out);
            socket->bytes_left -= piece.len;
            bytes = span_skip(bytes, piece.len);
        } else {
            socket->header[socket->header_len++] = (unsigned char)bytes.ptr[0];
            bytes = span_skip(bytes, 1);
            if (socket->header_len == header_size(socket) && !begin_frame(socket, out))
                return false;
        }
        if (socket->is_in_payload && socket->bytes_left == 0)
            end_frame(socket, masks, out);
    }
    return true;
}

void websocket_free(struct websocket *socket) {
    buf_free(&socket->message.held);
    buf_free(&socket->control);
}
