/* What kind of thing a body is, and the part of it that a call returns. */
#pragma once

#include "base/buf.h"

enum fetch_kind {
    FETCH_BINARY,
    FETCH_TEXT,
    FETCH_XML,
    FETCH_HTML,
};

enum fetch_kind fetch_classify(const char *content_type, struct span body);

/* Appends at most `max_length` characters of the UTF-8 `text` from character `start` on, and a
 * notice if more follow. A secret at either end is taken in whole. Fails if `start` is past the
 * end. */
int fetch_put_page(struct buf *out, struct span text, size_t start, size_t max_length,
                   struct error *err);
