/* Turns real keys in a reply back into their placeholders. The text keeps its length, so a
 * Content-Length holds. A key is found as it is, in base64, and under the escapes of URLs, JSON and
 * HTML. */
#pragma once

#include "base/buf.h"

struct mask {
    struct buf real;
    struct buf stand_in; /* as long as `real` */
    size_t public_len;   /* of the start of `real` that the box knows */
};

/* {0} masks nothing. */
struct masks {
    struct mask *items;
    size_t len;
    bool may_start[256];
};

/* Masks this one text, whose first `public_len` bytes are no secret. */
void masks_add(struct masks *masks, struct span real, struct span stand_in, size_t public_len);
/* Masks a key, and what it becomes at any offset in base64. */
void masks_add_key(struct masks *masks, struct span key, struct span placeholder);
void masks_free(struct masks *masks);

/* Appends a whole text, masked. */
void mask_text(const struct masks *masks, struct span text, struct buf *out);

/* Text that comes in pieces. Start with {.held.secret = true}, and free `held` at the end. */
struct mask_stream {
    struct buf held; /* what looks like the start of a key, to one who does not know the key */
};

void mask_stream_feed(const struct masks *masks, struct mask_stream *stream, struct span bytes,
                      struct buf *out);
/* Appends what was held back. If the text may have been cut short, and ends well into a key, that
 * part is masked too. */
void mask_stream_end(const struct masks *masks, struct mask_stream *stream, bool may_be_cut,
                     struct buf *out);
