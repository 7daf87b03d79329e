/* Masks keys in the frames that a WebSocket server sends (RFC 6455), also one that is split between
 * two. It holds no more than a frame's header, a control frame, and the start of a key. Pure. */
#pragma once

#include "broker/mask.h"

/* Start with {.message.held.secret = true, .control.secret = true}. */
struct websocket {
    unsigned char header[10];
    size_t header_len;
    bool is_in_payload;
    uint64_t bytes_left;
    unsigned char unsent_type; /* of a message of which no frame has been written; or 0 */
    struct mask_stream message;
    struct buf control;
};

/* Appends the frames for the box. False for a frame that cannot be masked, or is malformed. */
bool websocket_mask(struct websocket *socket, const struct masks *masks, struct span bytes,
                    struct buf *out);
void websocket_free(struct websocket *socket);
