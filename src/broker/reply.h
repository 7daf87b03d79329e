/* Writes the head of an origin's reply anew for the box, and the broker's own answers. Pure. */
#pragma once

#include "broker/mask.h"
#include "http/head.h"

/* Why a key in the reply's body could not be found, or NULL if it could. */
const char *reply_defeats_masking(const struct http_head *head);

void reply_put_head(const struct masks *masks, const struct http_head *head, bool is_chunked,
                    bool closes, struct buf *out);
/* A whole reply of our own, after which the connection closes. */
void reply_put_own(int status, const char *why, bool has_body, struct buf *out);

/* Appends a piece of a body, as a chunk if need be. Nothing if it is empty. */
void body_put_piece(struct span piece, bool is_chunked, struct buf *out);
#define BODY_LAST_CHUNK "0\r\n\r\n"
