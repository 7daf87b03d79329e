/* What a person calls a server. The label starts its boxes' IDs and names it in messages. Two
 * servers may share one, so nothing is stored or granted under it: that is what the name is for. */
#pragma once

#include "spec/option.h"
#include "spec/server_origin.h"

#define LABEL_LAST "last" /* in place of an ID, the newest box */

/* The label that a server has unless one is given: its entry's or its profile's name, or else the
 * telling part of its package's. */
void label_default(const struct specset *specset, const struct server_origin *origin,
                   const struct source *source, char label[NAME_MAX_BYTES + 1]);

/* Makes a label of any text, such as a client's name for its entry. It is "" if the text has no
 * ASCII letter or digit. */
void label_from_text(struct span text, char label[NAME_MAX_BYTES + 1]);

setter set_label;
