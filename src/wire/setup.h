/* What the host tells the init to do: fields that are each a tag, a text and a NUL. */
#pragma once

#include "base/buf.h"

enum setup_tag {
    SETUP_ARGUMENT = 'a', /* one for each word of the command */
    SETUP_VARIABLE = 'e', /* NAME=VALUE; may be a secret */
    SETUP_FOLDER = 'd',   /* where to start; the home folder if absent */
    SETUP_TERMINAL = 't', /* use a terminal; its size as in FRAME_RESIZE, in decimal */
    SETUP_ISOLATED = 'i', /* the box should have no network device but loopback */
};

void setup_add(struct buf *setup, enum setup_tag tag, const char *text);

/* Takes the next field with this tag off `rest`, and returns its text, which lies in the set-up.
 * NULL when there is none. */
const char *setup_next(struct span *rest, enum setup_tag tag);
/* The first such field. */
const char *setup_get(struct span setup, enum setup_tag tag);
